package jinja

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
)

var errTooLong = fmt.Errorf("%w: a template or its result is longer than the limit of %d KiB", gozarr.ErrTooLarge, MaxText>>10)

// A Value is an integer or text.
type Value struct {
	text   string
	number int64
	isText bool
}

// Int makes an integer.
func Int(n int64) Value { return Value{number: n} }

// Text makes text.
func Text(s string) Value { return Value{text: s, isText: true} }

// String gives v as a template prints it.
func (v Value) String() string {
	if v.isText {
		return v.text
	}
	return strconv.FormatInt(v.number, 10)
}

// Integer gives v as Python's int does.
func (v Value) Integer() (int64, error) {
	if !v.isText {
		return v.number, nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(v.text), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: %.60q is not an integer", gozarr.ErrCorrupt, v.text)
	}
	return n, nil
}

// Variables pairs names with values.
type Variables struct {
	Names  []string
	Values []Value
}

// An Environment has the named templates of a set. One that has expressions of its own is a
// function, which sees only its arguments, so nothing can call itself. Any other is text.
// It is not safe for concurrent use.
type Environment struct {
	Named map[string]string
	// Steps counts the expressions evaluated so far, for callers that bound their work.
	Steps int64

	functions map[string]Template
}

// A scope is what an expression can name.
type scope struct {
	Variables
	named map[string]string
}

// Render evaluates a template. One that is a single expression keeps that expression's type.
func (env *Environment) Render(t Template, variables Variables) (Value, error) {
	return env.render(t, &scope{variables, env.Named})
}

func (env *Environment) render(t Template, s *scope) (Value, error) {
	if len(t) == 3 && t[0].constant.text == "" && t[2].constant.text == "" {
		return env.evaluate(t[1], s)
	}
	out := make([]byte, 0, 256)
	for _, e := range t {
		v, err := env.evaluate(e, s)
		if err != nil {
			return Value{}, err
		}
		if v.isText {
			out = append(out, v.text...)
		} else {
			out = strconv.AppendInt(out, v.number, 10)
		}
		if len(out) > MaxText {
			return Value{}, errTooLong
		}
	}
	return Text(string(out)), nil
}

func (env *Environment) evaluate(e *expression, s *scope) (v Value, err error) {
	env.Steps++
	switch e.operator {
	case opConstant:
		return e.constant, nil
	case opName:
		return s.lookUp(e.name)
	}
	operands := make([]Value, 0, 2)
	for _, operand := range e.operands {
		if v, err = env.evaluate(operand, s); err != nil {
			return v, err
		}
		operands = append(operands, v)
	}
	if e.operator == opCall {
		return env.call(e.name, s, Variables{e.keywords, slices.Clone(operands)})
	}
	if v, err = apply(e.operator, operands); len(v.text) > MaxText {
		return v, errTooLong
	}
	return v, err
}

// lookUp refuses a name that is not defined, where Jinja would print nothing.
func (s *scope) lookUp(name string) (Value, error) {
	if at := slices.Index(s.Names, name); at >= 0 {
		return s.Values[at], nil
	}
	text, ok := s.named[name]
	switch {
	case !ok:
		return Value{}, fmt.Errorf("%w: %q is not defined", gozarr.ErrCorrupt, name)
	case len(text) > MaxText:
		return Value{}, errTooLong
	case strings.Contains(text, "{{"):
		return Value{}, fmt.Errorf("%w: the template %q takes arguments, but is not called", gozarr.ErrCorrupt, name)
	}
	return Text(text), nil
}

func (env *Environment) call(name string, s *scope, arguments Variables) (v Value, err error) {
	text := s.named[name]
	if !strings.Contains(text, "{{") {
		return v, fmt.Errorf("%w: a call of %q, which is not a template with arguments", gozarr.ErrUnsupported, name)
	}
	function := env.functions[name]
	if function == nil {
		if function, err = Parse(text); err != nil {
			return v, fmt.Errorf("template %q: %w", name, err)
		}
		if env.functions == nil {
			env.functions = map[string]Template{}
		}
		env.functions[name] = function
	}
	if v, err = env.render(function, &scope{Variables: arguments}); err != nil {
		return v, fmt.Errorf("template %q: %w", name, err)
	}
	return Text(v.String()), nil
}
