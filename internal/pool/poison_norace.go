//go:build !race

package pool

const poison = false
