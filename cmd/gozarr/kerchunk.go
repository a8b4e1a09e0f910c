package main

import _ "github.com/gozarr/gozarr/blobstore/kerchunk" // for the addresses of reference sets
