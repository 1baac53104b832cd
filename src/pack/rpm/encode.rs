//! The bytes of an rpm's main header. The rpm crate wants a `String` for each file in each column, which takes five
//! times the header's size.

use rpm::IndexTag as Tag;

/// The magic number, then the number of entries and the size of their data.
pub const EMPTY_HEADER: &[u8] = &[0x8e, 0xad, 0xe8, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
const ENTRY_SIZE: u32 = 16;

#[derive(Clone, Copy)]
enum Type {
    Int16 = 3,
    Int32 = 4,
    Int64 = 5,
    String = 6,
    Binary = 7,
    StringArray = 8,
    Translated = 9,
}

/// One tag's values.
pub struct Data {
    kind: Type,
    count: u32,
    alignment: usize,
    bytes: Vec<u8>,
}

fn numbers<const WIDTH: usize>(kind: Type, values: impl Iterator<Item = [u8; WIDTH]>) -> Data {
    let bytes: Vec<u8> = values.flatten().collect();
    Data { kind, count: (bytes.len() / WIDTH) as u32, alignment: WIDTH, bytes }
}

pub fn int16(values: impl IntoIterator<Item = u16>) -> Data {
    numbers(Type::Int16, values.into_iter().map(u16::to_be_bytes))
}

pub fn int32(values: impl IntoIterator<Item = u32>) -> Data {
    numbers(Type::Int32, values.into_iter().map(u32::to_be_bytes))
}

pub fn int64(values: impl IntoIterator<Item = u64>) -> Data {
    numbers(Type::Int64, values.into_iter().map(u64::to_be_bytes))
}

pub fn texts(values: impl IntoIterator<Item: AsRef<str>>) -> Data {
    let mut data = Data { kind: Type::StringArray, count: 0, alignment: 1, bytes: Vec::new() };
    for value in values {
        data.bytes.extend(value.as_ref().bytes().chain([0]));
        data.count += 1;
    }
    data
}

pub fn text(value: &str) -> Data {
    Data { kind: Type::String, ..texts([value]) }
}

pub fn translated(value: &str) -> Data {
    Data { kind: Type::Translated, ..texts([value]) }
}

/// The first entry marks all as one immutable region, and its data is a last entry that points back at it.
pub fn encode(mut tags: Vec<(Tag, Data)>) -> Vec<u8> {
    tags.sort_by_key(|(tag, _)| *tag as u32);
    let count = tags.len() as u32 + 1;
    let region = |offset: u32| [Tag::RPMTAG_HEADERIMMUTABLE as u32, Type::Binary as u32, offset, ENTRY_SIZE];
    let start = (ENTRY_SIZE * (count + 1)) as usize;
    let (mut bytes, mut entries) = (vec![0; start], Vec::new());
    for (tag, data) in tags {
        bytes.resize(bytes.len().next_multiple_of(data.alignment), 0);
        entries.extend([tag as u32, data.kind as u32, (bytes.len() - start) as u32, data.count]);
        bytes.extend(data.bytes);
    }
    let size = (bytes.len() - start) as u32;
    bytes.extend(region((ENTRY_SIZE * count).wrapping_neg()).map(u32::to_be_bytes).as_flattened());
    let index = [count, size + ENTRY_SIZE].into_iter().chain(region(size)).chain(entries);
    bytes.splice(..start, EMPTY_HEADER[..8].iter().copied().chain(index.flat_map(u32::to_be_bytes)));
    bytes
}
