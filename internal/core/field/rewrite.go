package field

// Rewrite returns a deep copy of a canonical value, with each part replaced by
// what f makes of it. f sees a table or an array after its items.
func Rewrite(v any, f func(any) any) any {
	switch v := v.(type) {
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = Rewrite(item, f)
		}
		return f(out)
	case Table:
		out := make(Table, len(v))
		for key, item := range v {
			out[key] = Rewrite(item, f)
		}
		return f(out)
	}
	return f(v)
}
