package main

import _ "github.com/gozarr/gozarr/blobstore/icechunk" // for the addresses of repositories
