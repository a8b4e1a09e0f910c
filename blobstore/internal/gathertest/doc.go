// Package gathertest has no code. Its tests count the requests that reads and jobs send for
// references that lie side by side in a file.
package gathertest
