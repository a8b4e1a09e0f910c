package codec_test

// A contractCase is one configuration of a codec, for the contract suite.
type contractCase struct {
	config string
	typ    string // of the chunk; the default is int32
	length int    // of the chunk, in elements; the default is 200
	// labels are the only values that the codec takes, if it is that particular.
	labels []string
	// reader is set if the codec must give a Reader for such a chunk.
	reader bool
	// stored is a chunk that another program encoded, and decoded is the bytes of its elements.
	// A decode-only codec needs them, since the suite cannot make its own.
	stored, decoded string
	// spare counts the last bytes of stored that hold only an end mark, which real writers may leave out.
	spare int
}

const (
	contractBytes = `{"name":"bytes","configuration":{"endian":"little"}}`
	contractIndex = `"index_codecs":[` + contractBytes + `,"crc32c"]`
)

// What the C library makes of [[1, -2], [3, 4]], without its padding.
const (
	zfpHeader = "zfp\x05\x14\x00\x00\x10\x00\x00\x00\x88"
	zfpBlock  = "\x1f\x00\x00\x00\x1a\xce\x3b\xd1\xc0\x04\x00"
	zfpValues = "\x01\x00\x00\x00\xfe\xff\xff\xff\x03\x00\x00\x00\x04\x00\x00\x00"
)

var (
	zfpWithHeader = contractCase{length: 4, stored: zfpHeader + zfpBlock, decoded: zfpValues}
	zfpBare       = contractCase{config: `{"mode":"reversible"}`, length: 4, stored: zfpBlock, decoded: zfpValues}
)

// What imagecodecs makes of six samples.
const (
	pngFile = "\x89PNG\x0d\x0a\x1a\x0a\x00\x00\x00\x0dIHDR\x00\x00\x00\x03\x00\x00\x00\x02\x10\x00\x00\x00\x00\xe8\x8f\xe5" +
		"\x85\x00\x00\x00\x11IDAT\x08\x99cdd\x60\x04\x81\x5f\x3fA\x24\x00\x0b\x19\x01\xff\x16\x99\x99\x85\x00\x00" +
		"\x00\x00IEND\xaeB\x60\x82"
	webpFile = "RIFF\x28\x00\x00\x00WEBPVP8L\x1b\x00\x00\x00\x2f\x00\x40\x00\x00\x0fp\x81\xfc\xcd\x27\x93" +
		"\xb6i\x3b\xff\x82\xf7\xcd\x7f\xb0\x1f\x26\x20\xa2\xff\x21\x00"
	jpegFile = "\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00\xff\xdb\x00C\x00\x01\x01\x01\x01\x01\x01\x01" +
		"\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01" +
		"\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\xff\xc0\x00\x0b\x08\x00\x02" +
		"\x00\x03\x01\x01\x11\x00\xff\xc4\x00\x14\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x09\xff\xc4\x00\x14" +
		"\x10\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xda\x00\x08\x01\x01\x00\x00\x3f\x00\x19\xdf\xff\xd9"
)

// contractCases has an entry for every registered codec.
var contractCases = map[string][]contractCase{
	"bytes":     {{config: `{"endian":"little"}`}, {config: `{"endian":"big"}`, typ: "complex64"}},
	"transpose": {{config: `{"order":[1,0]}`}, {config: `{"order":[1,0]}`, typ: "string"}},
	"reshape":   {{config: `{"shape":[-1]}`}, {config: `{"shape":[4,-1]}`, typ: "bytes"}},
	"packbits":  {{typ: "bool"}, {config: `{"first_bit":1,"last_bit":12,"padding_encoding":"first_byte"}`}},
	"sharding_indexed": {
		{config: `{"chunk_shape":[1,50],"codecs":[` + contractBytes + `],` + contractIndex + `}`},
		{config: `{"chunk_shape":[2,20],"codecs":["vlen-utf8"],"index_location":"start",` + contractIndex + `}`, typ: "string"},
	},

	"vlen-utf8":            {{typ: "string"}},
	"vlen-bytes":           {{typ: "bytes"}},
	"numcodecs.vlen-utf8":  {{typ: "string"}},
	"numcodecs.vlen-bytes": {{typ: "bytes"}},
	"numcodecs.vlen-array": {{config: `{"dtype":">i2"}`, typ: "vlen-array[int16]"}},
	"numcodecs.json2": {
		{length: 4, stored: `[[1,-2],[3,4],"<i4",[2,2]]`, decoded: "\x01\x00\x00\x00\xfe\xff\xff\xff\x03\x00\x00\x00\x04\x00\x00\x00"},
	},
	"pcodec": pcodecCases,
	"https://codec.zarrs.dev/array_to_bytes/pcodec": pcodecCases,
	"numcodecs.pcodec":   pcodecCases,
	"imagecodecs_pcodec": pcodecCases,

	"zarrs.squeeze":  {{length: 2}, {typ: "string"}},
	"zarrs.zfp":      {zfpBare},
	"zfp":            {zfpBare, {config: `{"mode":"reversible"}`, typ: "int8", length: 4, stored: zfpBlock, decoded: "\x00\xff\x00\x00"}},
	"numcodecs.zfpy": {zfpWithHeader},
	"imagecodecs_zfp": {
		zfpWithHeader,
		{config: `{"header":false}`, length: 4, stored: "zfp\x05\x80\xf8\x01\x00\x00\xa0\xe1\xbc\x13\x0d\x4c\x00", decoded: zfpValues},
	},

	"https://codec.zarrs.dev/array_to_bytes/zfp":  {zfpBare},
	"https://codec.zarrs.dev/array_to_bytes/zfpy": {zfpWithHeader},

	"imagecodecs_png":   {{typ: "uint16", length: 6, stored: pngFile, decoded: "\x00\x01\x01\x02\x02\x03\xf9\xfa\xfa\xfb\xfb\xfc"}},
	"imagecodecs_webp":  {{typ: "uint8", length: 6, stored: webpFile, decoded: "\x01\x02\x03\xfa\xfb\xfc"}},
	"imagecodecs_jpeg":  {{typ: "uint8", length: 6, stored: jpegFile, decoded: "MMMMMM"}},
	"imagecodecs_delta": {{typ: "int16", length: 4, stored: "\x01\x00\x01\x00\xfd\xff\x93\x01", decoded: "\x01\x00\x02\x00\xfd\xff\x90\x01"}},
	"imagecodecs_floatpred": {{
		typ: "float32", length: 4,
		stored:  "\x3f\x01\x40\x80\x00\x00\x00\x00\xc0\x83\xfd\x888\x00\x00\x00",
		decoded: "\x00\x00\x80\x3f\x00\x00\x00\x40\x00\x00\x40\xc0\x00\x00\xc8C",
	}},
	"imagecodecs_lz4": {{length: 6, stored: "\x2dab\x02\x00Pbabab", decoded: "abababababababababababab"}},
	"imagecodecs_lzw": {{length: 6, stored: "\x80\x18LP\x28\x24\x0e\x0d\x05\x84A\xa0\x20", decoded: "abababababababababababab", spare: 1}},

	"bitround":                   {{config: `{"keepbits":3}`, typ: "float32"}},
	"cast_value":                 {{config: `{"data_type":"uint8","rounding":"towards-zero"}`, typ: "float64"}},
	"scale_offset":               {{config: `{"offset":-3,"scale":2}`}, {config: `{"scale":0.1}`, typ: "float32"}},
	"numcodecs.astype":           {{config: `{"decode_dtype":"<f8","encode_dtype":"<f4"}`, typ: "float64"}},
	"numcodecs.bitround":         {{config: `{"keepbits":3}`, typ: "float32"}},
	"numcodecs.categorize":       {{config: `{"dtype":"<U3","labels":["a","bcd"]}`, typ: "U3", labels: []string{"", "a", "bcd"}}, {config: `{"dtype":"|O","labels":["a","bcd"]}`, typ: "string", labels: []string{"", "a", "bcd"}}},
	"numcodecs.delta":            {{config: `{"dtype":"<i4","astype":"<i2"}`}, {config: `{"dtype":"<f4"}`, typ: "float32"}},
	"numcodecs.fixedscaleoffset": {{config: `{"dtype":"<f8","astype":"<u2","offset":-1,"scale":10}`, typ: "float64"}},
	"numcodecs.packbits":         {{typ: "bool", length: 202}},
	"numcodecs.quantize":         {{config: `{"dtype":"<f8","digits":1}`, typ: "float64"}},

	"blosc": {
		{config: `{"cname":"lz4","clevel":5,"shuffle":"shuffle","typesize":4,"blocksize":256}`, reader: true},
		{config: `{"cname":"zstd","clevel":1,"shuffle":"bitshuffle","typesize":4,"blocksize":0}`, reader: true},
	},
	"numcodecs.blosc": {{config: `{"cname":"blosclz"}`}, {config: `{"cname":"zlib","shuffle":0}`}, {config: `{"cname":"snappy"}`}},
	"gzip":            {{config: `{"level":5}`}, {config: `{"level":0}`}},
	"zstd":            {{config: `{"level":3}`}, {config: `{"level":1,"checksum":true}`}},
	"numcodecs.bz2":   {{}},
	"numcodecs.gzip":  {{}},
	"numcodecs.lz4":   {{}},
	"numcodecs.lzma":  {{config: `{"preset":0}`}, {config: `{"format":2,"preset":0}`}},
	"numcodecs.zlib":  {{}},
	"numcodecs.zstd":  {{config: `{"checksum":true}`}},

	"crc32c":                    {{}},
	"numcodecs.adler32":         {{}},
	"numcodecs.crc32":           {{}, {config: `{"location":"end"}`}},
	"numcodecs.crc32c":          {{}, {config: `{"location":"start"}`}},
	"numcodecs.fletcher32":      {{}},
	"numcodecs.jenkins_lookup3": {{config: `{"initval":7}`}},

	"numcodecs.base64":  {{}},
	"numcodecs.shuffle": {{config: `{"elementsize":4}`}},
	"example.xor":       {{config: `{"mask":240}`}},
}
