package render

import (
	"strings"

	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/metadata"
)

// CodecLines lists a chain in the order of encoding, a codec to a line with its
// settings. A chain within a codec, as in a shard, is indented beneath it.
func CodecLines(chain []metadata.Codec) []string { return codecLines(chain, 0) }

func codecLines(chain []metadata.Codec, depth int) (lines []string) {
	const maxDepth = 8
	for _, c := range chain {
		line, inner := strings.Repeat("  ", depth)+c.Name, []string(nil)
		settings, _ := jsondoc.Value(c.Config).Object()
		for name, value := range settings.All() {
			text, isText := value.Text()
			if !isText {
				text = string(value)
			}
			if strings.HasSuffix(name, "codecs") && depth < maxDepth {
				nested, err := metadata.ParseCodecs(value.Raw())
				if err == nil && name == "codecs" {
					inner = codecLines(nested, depth+1)
					continue
				} else if err == nil {
					text = codecNames(nested)
				}
			}
			line += " " + name + "=" + Shorten(text, maxCellWidth)
		}
		lines = append(append(lines, line), inner...)
	}
	return lines
}

func codecNames(chain []metadata.Codec) string {
	names := make([]string, len(chain))
	for i, c := range chain {
		names[i] = c.Name
	}
	return strings.Join(names, "+")
}
