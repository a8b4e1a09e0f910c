package convention

// xarrayDatasets is xarray's reading of a group as a dataset, and of its arrays as variables.
type xarrayDatasets struct{ None }
