// Package cloudtest holds the tests of all three clouds, so that their SDKs and servers
// are linked into one test binary.
package cloudtest
