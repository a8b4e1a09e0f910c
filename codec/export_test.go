package codec

// FindFactory lets the contract suite call a codec without a pipeline, which would hide a
// panic or a broken bound.
var FindFactory = find
