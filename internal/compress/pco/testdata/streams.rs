//! Makes the test streams with the Rust library, and times that library on them.
//! Build it as a binary that depends on pco 1.0.3, in release mode with `-C target-cpu=native`.
//!
//!     streams sample               the streams of made.bin, on standard output
//!     streams sweep                all types × data × modes × deltas, at several levels and sizes
//!     streams compress FILE...     raw little-endian files named NAME.TYPE, with the default settings
//!     streams time FILE            decodes the streams of such an output, and prints MB/s
//!
//! An output has, for each stream, the line "NAME TYPE COUNT HASH LENGTH" and then LENGTH bytes.
//! HASH is the 64-bit FNV-1a of the numbers that were compressed.

use half::f16;
use pco::data_types::Number;
use pco::standalone::{simple_compress, simple_decompress_into};
use pco::{ChunkConfig, DeltaSpec as D, ModeSpec as M, PagingSpec};
use std::io::Write;
use std::time::Instant;

const TYPES: [&str; 11] = [
    "uint8", "int8", "uint16", "int16", "float16", "uint32", "int32", "float32", "uint64", "int64", "float64",
];
const DATA: [&str; 7] = ["wave", "tenths", "coarse", "cycle", "masked", "noise", "constant"];

macro_rules! by_type {
    ($name:expr, $f:ident $args:tt) => {
        by_type!($name, $f $args, "uint8" u8, "int8" i8, "uint16" u16, "int16" i16, "float16" f16, "uint32" u32,
            "int32" i32, "float32" f32, "uint64" u64, "int64" i64, "float64" f64)
    };
    ($name:expr, $f:ident $args:tt, $($text:literal $t:ty),*) => {
        match $name { $($text => $f::<$t> $args,)* other => panic!("no type {other}") }
    };
}

fn numbers<T: Number>(raw: &[u8]) -> Vec<T> {
    raw.chunks(size_of::<T>()).map(|b| unsafe { b.as_ptr().cast::<T>().read_unaligned() }).collect()
}

/// Writes nothing if the library refuses the settings for the type.
fn emit<T: Number>(name: &str, typ: &str, raw: &[u8], config: &ChunkConfig) {
    let Ok(stream) = simple_compress(&numbers::<T>(raw), config) else { return };
    let hash = raw.iter().fold(0xcbf29ce484222325u64, |h, &b| (h ^ b as u64).wrapping_mul(0x100000001b3));
    println!("{name} {typ} {} {hash} {}", raw.len() / size_of::<T>(), stream.len());
    std::io::stdout().write_all(&stream).unwrap();
}

fn mix(x: u64) -> u64 {
    (0..3).fold(x + 1, |x, _| (x ^ x >> 29).wrapping_mul(0x9e3779b97f4a7c15))
}

fn input(typ: &str, data: &str, n: usize) -> Vec<u8> {
    let bits: usize = typ.trim_start_matches(char::is_alphabetic).parse().unwrap();
    let float = typ.starts_with("float");
    let element = |i: u64| {
        let random = mix(i);
        let wave = (i as f64 / 40.0).sin() * 90.0 + (random % 1000) as f64 / 300.0;
        let x = match data {
            "noise" => return random >> (mix(random) % 4 * 3),
            "masked" if random % 23 == 0 => return random, // any bits, such as those of a signalling NaN
            "masked" if float && random % 7 == 0 => [f64::NAN, -f64::NAN, f64::INFINITY, -0.0][i as usize % 4],
            "tenths" | "masked" => wave.round() * if float { 0.1 } else { 10.0 },
            "coarse" => (wave * 4.0).round() * if float { 0.25 } else { 8.0 },
            "cycle" => (mix(i % 37) % 200) as f64 - 100.0,
            "constant" => -7.0,
            _ => wave,
        };
        match typ {
            "float16" => f16::from_f64(x).to_bits() as u64,
            "float32" => (x as f32).to_bits() as u64,
            "float64" => x.to_bits(),
            _ => (x as i64 + if typ.starts_with('u') { 1000 } else { 0 }) as u64,
        }
    };
    (0..n as u64).flat_map(|i| element(i).to_le_bytes().into_iter().take(bits / 8)).collect()
}

fn make(typ: &str, data: &str, mode: &M, delta: &D, level: usize, n: usize, page: usize) {
    let config = ChunkConfig::default()
        .with_enable_8_bit(true)
        .with_mode_spec(mode.clone())
        .with_delta_spec(delta.clone())
        .with_compression_level(level)
        .with_paging_spec(PagingSpec::EqualPagesUpTo(page));
    let name = format!("{data}-{mode:?}-{delta:?}-level{level}-{n}-by{page}");
    by_type!(typ, emit(&name, typ, &input(typ, data, n), &config));
}

/// Gives each mode with the data that it suits.
fn modes(typ: &str) -> Vec<(M, &'static str)> {
    let mut all = vec![(M::Classic, "wave"), (M::TryDict, "cycle")];
    match typ.starts_with("float") {
        true => all.extend([(M::TryFloatMult(0.1), "masked"), (M::TryFloatMult(-0.25), "coarse"), (M::TryFloatQuant(3), "masked")]),
        false => all.push((M::TryIntMult(10), "masked")),
    }
    all
}

fn sample() {
    let mut turn = 0;
    for typ in TYPES {
        for (mode, data) in modes(typ) {
            turn += 1;
            for delta in [D::NoOp, D::TryConsecutive(1 + turn % 7), D::TryLookback, D::TryConv1([1, 2, 6, 32][turn % 4])] {
                make(typ, data, &mode, &delta, 8, [257, 300, 256][turn % 3], 1 << 18);
            }
        }
        make(typ, "noise", &M::Classic, &D::NoOp, 4, 270, 1 << 18);
        make(typ, "constant", &M::Auto, &D::Auto, 8, 600, 290);
        make(typ, "wave", &M::Classic, &D::TryConsecutive(3), 0, 8, 3);
        make(typ, "wave", &M::Auto, &D::Auto, 8, 0, 1);
    }
    make("int32", "cycle", &M::Classic, &D::TryLookback, 8, 70_000, 1 << 18);
}

fn sweep() {
    let mut deltas = vec![D::Auto, D::NoOp, D::TryLookback];
    deltas.extend((1..=7).map(D::TryConsecutive).chain([1, 2, 6, 13, 32].map(D::TryConv1)));
    let mut turn = 0;
    for typ in TYPES {
        for mode in modes(typ).into_iter().map(|(mode, _)| mode).chain([M::Auto]) {
            for (data, delta) in DATA.iter().flat_map(|data| deltas.iter().map(move |delta| (data, delta))) {
                turn += 1;
                let large = if turn % 97 == 0 { 300_000 } else { 3000 };
                for n in [1 + turn % 40, 254 + turn % 37, 512, large] {
                    let page = if mix(turn) % 5 == 0 { 700 } else { 1 << 18 };
                    make(typ, data, &mode, delta, mix(turn + n) as usize % 13, n as usize, page);
                }
            }
        }
    }
}

fn time<T: Number>(name: &str, count: usize, stream: &[u8]) {
    let mut dst = vec![T::default(); count];
    let (start, mut bytes) = (Instant::now(), 0);
    while start.elapsed().as_secs() < 1 {
        bytes += simple_decompress_into(stream, &mut dst).unwrap().n_processed * size_of::<T>();
    }
    println!("{name} {:.0} MB/s", bytes as f64 / 1e6 / start.elapsed().as_secs_f64());
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    match args[1].as_str() {
        "sample" => sample(),
        "sweep" => sweep(),
        "compress" => {
            for path in &args[2..] {
                let (name, typ) = path.rsplit('/').next().unwrap().rsplit_once('.').unwrap();
                by_type!(typ, emit(name, typ, &std::fs::read(path).unwrap(), &ChunkConfig::default()));
            }
        }
        "time" => {
            let mut rest = &std::fs::read(&args[2]).unwrap()[..];
            while let Some(end) = rest.iter().position(|&b| b == b'\n') {
                let fields: Vec<&str> = std::str::from_utf8(&rest[..end]).unwrap().split(' ').collect();
                let stream;
                (stream, rest) = rest[end + 1..].split_at(fields[4].parse().unwrap());
                by_type!(fields[1], time(fields[0], fields[2].parse().unwrap(), stream));
            }
        }
        other => panic!("no command {other}"),
    }
}
