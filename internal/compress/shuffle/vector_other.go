//go:build !(amd64 || arm64) || purego

package shuffle

func joinVector([]byte, [][]byte, int) bool      { return false }
func splitVector([]byte, int, []byte, int) bool  { return false }
func gatherBitsVector([]byte, []byte, int) bool  { return false }
func scatterBitsVector([]byte, int, []byte) bool { return false }
func swapVector([]byte, int) int                 { return 0 }
