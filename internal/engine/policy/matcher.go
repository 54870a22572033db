package policy

// Compile returns a function that finds a pattern anywhere in a name, with the syntax and the limits of a policy's.
func Compile(pattern string) (matches func(name string) bool, err error) {
	m, err := compile(pattern)
	if err != nil {
		return nil, err
	}
	return m.MatchString, nil
}
