//! An xz stream of one block. Each chunk is LZMA2 data that starts afresh and has no end mark, so chunks can follow
//! each other. dpkg and rpm would stop at the end of a first stream.

use std::io::Write;

use lzma_rust2::{Lzma2Options, Lzma2Writer, MfType};

use crate::model::Result;

const LARGEST_DICTIONARY_LOG: u32 = 25;
/// The stream's check is a CRC-32, which unlike xz's others can be combined from the chunks'.
const FLAGS: [u8; 2] = [0, 1];
const BLOCK_HEADER_SIZE: u64 = 12;
const END_MARK: u8 = 0;

/// On GPU code and libraries, hash chains in a large dictionary beat xz's binary trees in a small one, in size and time.
pub fn chunk(bytes: &[u8], window_log: u32, is_large_file: bool) -> Result<Vec<u8>> {
    let mut options = Lzma2Options::with_preset(6);
    options.lzma_options.dict_size = 1 << window_log.min(LARGEST_DICTIONARY_LOG);
    if is_large_file {
        (options.lzma_options.mf, options.lzma_options.depth_limit) = (MfType::Hc4, 16);
    }
    let mut encoder = Lzma2Writer::new(Vec::new(), options);
    encoder.write_all(bytes)?;
    let mut chunk = encoder.finish()?;
    chunk.pop_if(|last| *last == END_MARK);
    Ok(chunk)
}

fn with_crc(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()
}

/// What goes before the chunks.
pub fn start(window_log: u32) -> Vec<u8> {
    let dictionary = (window_log.min(LARGEST_DICTIONARY_LOG) as u8 - 12) * 2;
    let block_header = [BLOCK_HEADER_SIZE as u8 / 4 - 1, 0, 0x21, 1, dictionary, 0, 0, 0];
    [b"\xfd7zXZ\0", &with_crc(&FLAGS)[..], &with_crc(&block_header)].concat()
}

/// What goes after the chunks: the block's end, the index and the footer.
pub fn end(chunks_size: u64, plain_size: u64, crc: u32) -> Vec<u8> {
    let padding = vec![0; ((chunks_size + 1).wrapping_neg() % 4) as usize];
    let mut index = vec![0, 1];
    for mut number in [BLOCK_HEADER_SIZE + chunks_size + 1 + 4, plain_size] {
        while number >= 0x80 {
            index.push(number as u8 | 0x80);
            number >>= 7;
        }
        index.push(number as u8);
    }
    index.resize(index.len().next_multiple_of(4), 0);
    let footer = [&(index.len() as u32 / 4).to_le_bytes()[..], &FLAGS].concat();
    let footer_crc = crc32fast::hash(&footer).to_le_bytes();
    [&[END_MARK][..], &padding, &crc.to_le_bytes(), &with_crc(&index), &footer_crc, &footer, b"YZ"].concat()
}
