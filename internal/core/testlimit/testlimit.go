// Package testlimit lets a test reach a limit without the time and memory that the real one takes.
package testlimit

// Set changes a limit until the test ends. The limit is the whole process's, so the test must not be parallel.
func Set(t interface{ Cleanup(func()) }, limit *int, value int) {
	before := *limit
	*limit = value
	t.Cleanup(func() { *limit = before })
}
