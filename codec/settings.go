package codec

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr/internal/codectraits"
)

// A builder is a [Factory] that gets its configuration as settings.
type builder func(s *settings, in Spec) (Codec, error)

// register is [RegisterWithTraits] for a builder.
func register(name string, build builder, traits Traits) {
	RegisterWithTraits(name, func(raw json.RawMessage, in Spec) (Codec, error) {
		s := &settings{}
		if err := parseConfig(raw, &s.unread); err != nil {
			return nil, err
		}
		delete(s.unread, "id") // numcodecs repeats its name here.
		s.mended = map[string]json.RawMessage{}
		maps.Copy(s.mended, s.unread)
		return build(s, in)
	}, traits)
}

// base gives a codec that embeds it the methods Encoded and Validate.
type base struct {
	in, out Spec
	problem error // why the configuration must not be written to a new array, if so
}

func (b *base) Encoded() Spec   { return b.out }
func (b *base) Validate() error { return b.problem }

// settings reads the members of a configuration leniently, since most of them only matter
// for encoding. A member that is missing, null or wrong gives the nearest usable value,
// and the first problem is kept for [Validator].
type settings struct {
	unread  map[string]json.RawMessage
	problem error
	// mended is the configuration with the values that are used in place of wrong or missing ones.
	mended  map[string]json.RawMessage
	missing []string
}

// use returns the value that a member was taken to have, and notes it in the mended
// configuration if the member was given or is required.
func use[T int | bool | string](s *settings, name string, raw json.RawMessage, value T) T {
	if raw != nil || slices.Contains(s.missing, name) {
		s.mended[name], _ = json.Marshal(value) // These types cannot fail.
	}
	return value
}

// mendable marks a problem that the given configuration does not have.
func mendable(problem error, config []byte) error {
	return &codectraits.Mendable{Err: problem, Config: config}
}

func (s *settings) complain(format string, args ...any) {
	if s.problem == nil {
		s.problem = invalidf(format, args...)
	}
}

// take returns a member, or nil if it is missing or null.
func (s *settings) take(name string) json.RawMessage {
	raw := s.unread[name]
	delete(s.unread, name)
	if settingAbsent(raw) {
		return nil
	}
	return raw
}

// require notes members that a specification demands. Call it before reading them.
func (s *settings) require(names ...string) {
	for _, name := range names {
		if settingAbsent(s.unread[name]) {
			s.complain("%s is missing", name)
			s.missing = append(s.missing, name)
		}
	}
}

func (s *settings) integer(name string, fallback, least, most int) int {
	raw := s.take(name)
	if raw == nil {
		return use(s, name, raw, fallback)
	}
	if n, err := strconv.Atoi(string(raw)); err == nil && least <= n && n <= most {
		return n
	}
	s.complain("%s is %s, want an integer from %d to %d", name, raw, least, most)
	n, ok := looseInteger(raw)
	if !ok {
		return use(s, name, raw, fallback)
	}
	return use(s, name, raw, min(max(n, least), most))
}

// needed is like integer, for a member that decoding depends on.
func (s *settings) needed(name string, fallback, least, most int) (int, error) {
	raw := s.unread[name]
	value := s.integer(name, fallback, least, most)
	if n, ok := looseInteger(raw); !settingAbsent(raw) && (!ok || n != value) {
		return 0, s.problem
	}
	return value, nil
}

// looseInteger also reads a whole number that has a fraction or quotes.
func looseInteger(raw json.RawMessage) (int, bool) {
	f, err := strconv.ParseFloat(strings.Trim(string(raw), `"`), 64)
	return int(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

func settingAbsent(raw json.RawMessage) bool { return raw == nil || string(raw) == "null" }

func (s *settings) boolean(name string, fallback bool) bool {
	raw := s.take(name)
	if raw == nil {
		return fallback
	}
	if text := string(raw); text != "true" && text != "false" {
		s.complain("%s is %s, want true or false", name, raw)
	}
	value, _ := strconv.ParseBool(strings.Trim(string(raw), `"`))
	return use(s, name, raw, value)
}

// choice returns the index of a member's value among names.
func (s *settings) choice(name string, fallback int, names []string) int {
	raw := s.take(name)
	if raw == nil {
		return s.useChoice(name, raw, fallback, names)
	}
	var value string
	if json.Unmarshal(raw, &value) == nil && slices.Contains(names, value) {
		return slices.Index(names, value)
	}
	s.complain("%s is %s, want one of %s", name, raw, strings.Join(names, ", "))
	return s.useChoice(name, raw, fallback, names)
}

// useChoice is [use] for an index among names. A negative one stands for no member.
func (s *settings) useChoice(name string, raw json.RawMessage, index int, names []string) int {
	if delete(s.mended, name); index >= 0 {
		use(s, name, raw, names[index])
	}
	return index
}

// finish returns the first problem. A member that was never read is one, since other
// readers refuse it.
func (s *settings) finish() error {
	if len(s.unread) > 0 {
		s.complain("%q is not a setting of this codec", slices.Min(slices.Collect(maps.Keys(s.unread))))
	}
	if s.problem == nil {
		return nil
	}
	maps.DeleteFunc(s.mended, func(name string, _ json.RawMessage) bool { return s.unread[name] != nil })
	config, _ := json.Marshal(s.mended) // Every value has been parsed as JSON.
	return mendable(s.problem, config)
}
