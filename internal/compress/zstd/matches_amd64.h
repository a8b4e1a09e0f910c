// Positions are offsets from SRC.
#define SRC SI
#define E DI
#define AT AX
#define DISTANCE BX
#define T CX
#define U DX
#define BYTES R8 // the eight bytes at AT
#define LIMIT R9
#define PENDING R10 // the first byte not yet in a sequence
#define RECENT R11
#define MASK R12
#define STAMP R13
#define LENGTH R13
#define OTHER R14
#define FROM R15

#define TAG ((1<<const_tagBits)-1)

// HASH_LONG and HASH_SHORT turn eight bytes into a slot in T and a tag in U. The low
// zeros of the short prime keep the last bytes out of its hash.
#define HASH(word, prime) \
	MOVQ  word, U;                                  \
	IMULQ prime, U;                                 \
	RORXQ $(64-const_maxHashBits), U, T;            \
	SHRQ  $(64-const_maxHashBits-const_tagBits), U; \
	ANDL  MASK, T;                                  \
	ANDL  $TAG, U

#define HASH_LONG(word) HASH(word, longPrime-8(SP))
#define HASH_SHORT(word) HASH(word, shortPrime-16(SP))

// SWAP enters STAMP, a shifted position, and gives the difference from the entry it
// replaces: a shifted distance, whose low bits are zero if the tags agree.
#define SWAP(table, difference) \
	ORL  STAMP, U;                  \
	MOVL U, difference;             \
	SUBL table(E)(T*4), difference; \
	MOVL U, table(E)(T*4)

#define ENTER(table) \
	ORL  STAMP, U; \
	MOVL U, table(E)(T*4)

#define SET_STAMP(offset) \
	LEAL offset(AT), STAMP; \
	SHLL $const_tagBits, STAMP

// LOCATE turns a difference into a distance, and FROM into the position that far
// before AT. An entry starts as position 0 and only ever holds an earlier position
// than the one looked up, so FROM is in the input, even once the bits wrap.
#define LOCATE(difference, otherwise) \
	SHRL $const_tagBits, difference; \
	JZ   otherwise;                  \
	MOVQ AT, FROM;                   \
	SUBQ difference, FROM

// COMPARE counts the equal bytes among the 32 at AT and at FROM.
#define COMPARE(to) \
	VMOVDQU   (SRC)(AT*1), Y0;       \
	VPCMPEQB  (SRC)(FROM*1), Y0, Y0; \
	VPMOVMSKB Y0, to;                \
	INCL      to;                    \
	TZCNTL    to, to

// SET_OFFSET codes DISTANCE in a sequence that has OTHER literals, and leaves the older
// of the recent distances in BYTES. After literals, the offsets 1 and 2 are the two recent
// distances. Without any, 1 is the older distance and the newer has no short form.
#define SET_OFFSET(sequence) \
	MOVQ    encoder_recent+8(E), BYTES; \
	LEAL    3(DISTANCE), T;             \
	MOVL    $2, LENGTH;                 \
	CMPQ    OTHER, $1;                  \
	SBBL    $0, LENGTH;                 \
	CMPQ    DISTANCE, BYTES;            \
	CMOVLEQ LENGTH, T;                  \
	DECL    LENGTH;                     \
	IMULQ   RECENT, LENGTH;             \
	CMPQ    DISTANCE, LENGTH;           \
	MOVL    $1, LENGTH;                 \
	CMOVLEQ LENGTH, T;                  \
	CMOVQNE RECENT, BYTES;              \
	MOVQ    DISTANCE, RECENT;           \
	MOVQ    BYTES, encoder_recent+8(E); \
	MOVL    T, sequence_offset(sequence)
