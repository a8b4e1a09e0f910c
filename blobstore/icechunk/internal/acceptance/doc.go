// Package acceptance tests package icechunk from outside: against Icechunk's own binding, on MinIO, and with
// many processes. It is a package of its own so that the other tests link no cloud SDK.
package acceptance
