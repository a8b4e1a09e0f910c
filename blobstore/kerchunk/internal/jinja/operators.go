package jinja

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/gozarr/gozarr"
)

var errOverflow = fmt.Errorf("%w: a template computes an integer of more than 64 bits", gozarr.ErrTooLarge)

// apply evaluates a filter or a binary operator.
func apply(operator string, operands []Value) (Value, error) {
	a := operands[0]
	switch {
	case operator == "int":
		n, err := a.Integer()
		return Int(n), err
	case operator == "string":
		return Text(a.String()), nil
	case operator == "format", operator == "%" && a.isText:
		return format(a.String(), operands[1:])
	}
	b := operands[1]
	switch {
	case operator == "~", operator == "+" && a.isText && b.isText:
		return Text(a.String() + b.String()), nil
	case a.isText || b.isText:
		return Value{}, fmt.Errorf("%w: Jinja's %q with text", gozarr.ErrUnsupported, operator)
	}
	n, err := calculate(operator, a.number, b.number)
	return Int(n), err
}

// calculate follows Python, whose division rounds down and whose integers never wrap.
func calculate(operator string, a, b int64) (n int64, err error) {
	var exact bool
	switch operator {
	case "+":
		n = a + b
		exact = (n > a) == (b > 0)
	case "-":
		n = a - b
		exact = (n < a) == (b > 0)
	case "*":
		n = a * b
		exact = a == 0 || n/a == b && (a != -1 || b != math.MinInt64)
	case "**":
		return power(a, b)
	default:
		if b == 0 {
			return 0, fmt.Errorf("%w: a template divides by zero", gozarr.ErrCorrupt)
		}
		quotient, remainder := a/b, a%b
		if remainder != 0 && (remainder < 0) != (b < 0) {
			quotient, remainder = quotient-1, remainder+b
		}
		if operator == "%" {
			return remainder, nil
		}
		n, exact = quotient, a != math.MinInt64 || b != -1
	}
	if !exact {
		return 0, errOverflow
	}
	return n, nil
}

// power refuses a negative base too, because Jinja groups its sign differently in constants and variables.
func power(base, exponent int64) (n int64, err error) {
	if base < 0 || exponent < 0 {
		return 0, fmt.Errorf(`%w: Jinja's "**" with a negative number`, gozarr.ErrUnsupported)
	}
	n = 1
	for i := int64(0); i < min(exponent, 64) && err == nil; i++ {
		n, err = calculate("*", n, base)
	}
	return n, err
}

var (
	conversion = regexp.MustCompile(`%[^a-zA-Z%]*.?`)
	// Go and Python print these conversions alike.
	supportedConversion = regexp.MustCompile(`^%(0?[1-9]?\d?d|s)$`)
)

// format is Python's % on text.
func format(pattern string, arguments []Value) (Value, error) {
	mismatch := func() error {
		return fmt.Errorf("%w: the arguments do not fit the format %.60q", gozarr.ErrCorrupt, pattern)
	}
	var out strings.Builder
	done := 0
	for _, at := range conversion.FindAllStringIndex(pattern, -1) {
		out.WriteString(pattern[done:at[0]])
		done = at[1]
		switch verb := pattern[at[0]:at[1]]; {
		case verb == "%%":
			out.WriteByte('%')
			continue
		case !supportedConversion.MatchString(verb):
			return Value{}, fmt.Errorf("%w: the conversion %.20q; formats may have %%s, %%d and %%03d", gozarr.ErrUnsupported, verb)
		case len(arguments) == 0 || verb != "%s" && arguments[0].isText:
			return Value{}, mismatch()
		case verb == "%s":
			out.WriteString(arguments[0].String())
		default:
			fmt.Fprintf(&out, verb, arguments[0].number)
		}
		arguments = arguments[1:]
	}
	if len(arguments) > 0 {
		return Value{}, mismatch()
	}
	return Text(out.String() + pattern[done:]), nil
}
