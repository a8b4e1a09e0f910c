// Package racetest races dataset writers on real stores. It is apart from package dataset's
// tests because it links the cloud SDKs.
package racetest
