package choose

// Candidates returns the spelling of each candidate for a target.
func Candidates(t Target) (names []string) {
	for _, c := range t.candidates() {
		names = append(names, c.String())
	}
	return names
}

// Estimates returns the estimated size of a chunk under each candidate for a target.
func Estimates(t Target, chunk []byte) (map[string]int, error) {
	s, err := newScale(t.Type)
	if err != nil {
		return nil, err
	}
	sizes := map[string]int{}
	for _, c := range t.candidates() {
		if sizes[c.String()], err = s.size(c, chunk); err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

var TakeSample = takeSample
