//! Deflate blocks from libdeflate, which is faster than zlib and packs tighter.
//!
//! It only writes whole streams. So the mark on the last block is cleared, and an empty stored block brings the stream
//! to a byte boundary, as a sync flush would. Only decoding shows where that block starts and ends.

use libdeflater::{CompressionLvl, Compressor};
use libz_rs_sys as zlib;

use crate::model::{Error, Result};

/// What zlib reports in `data_type`: the bits of the last byte that it has not used, and where it has stopped.
const UNUSED_BITS: i32 = 63;
const IN_LAST_BLOCK: i32 = 64;
const AT_BLOCK_END: i32 = 128;

pub fn decoded_wrongly() -> Error {
    Error::job("compressed bytes did not decode to what was read")
        .help("nothing was published; if it happens again, test this machine's memory and report a bug")
}

/// Blocks that more can follow.
pub fn open_ended(bytes: &[u8], level: i32) -> Result<Vec<u8>> {
    let mut compressor = Compressor::new(CompressionLvl::new(level).expect("our levels are valid"));
    let mut stream = vec![0; compressor.deflate_compress_bound(bytes.len())];
    let length = compressor.deflate_compress(bytes, &mut stream).expect("the buffer has the bound's size");
    let (start, end) = last_block(&stream[..length], bytes).ok_or_else(decoded_wrongly)?;
    stream[start / 8] &= !(1 << (start % 8));
    // The stored block's header is three zero bits, and libdeflate pads with zeros.
    stream.truncate(length);
    stream.resize((end + 3).div_ceil(8), 0);
    stream.extend([0, 0, 0xff, 0xff]);
    Ok(stream)
}

/// The positions of its first bit, and of the first bit after it. `None` unless the stream decodes to `plain`.
fn last_block(stream: &[u8], mut plain: &[u8]) -> Option<(usize, usize)> {
    let (mut state, mut decoded) = (zlib::z_stream::default(), vec![0; 1 << 18]);
    (state.next_in, state.avail_in) = (stream.as_ptr(), stream.len().try_into().ok()?);
    // SAFETY: `state` is not moved until `inflateEnd`, and its pointers and lengths are those of buffers that outlive it.
    unsafe {
        let mut status = zlib::inflateInit2_(&mut state, -15, zlib::zlibVersion(), size_of_val(&state) as i32);
        let (mut start, mut end) = (0, None);
        while status == zlib::Z_OK && end.is_none() {
            (state.next_out, state.avail_out) = (decoded.as_mut_ptr(), decoded.len() as u32);
            status = zlib::inflate(&mut state, zlib::Z_BLOCK);
            match plain.strip_prefix(&decoded[..decoded.len() - state.avail_out as usize]) {
                Some(rest) => plain = rest,
                None => break,
            }
            let position = state.total_in as usize * 8 - (state.data_type & UNUSED_BITS) as usize;
            match (state.data_type & AT_BLOCK_END != 0, state.data_type & IN_LAST_BLOCK != 0) {
                (true, true) => end = Some(position),
                (true, false) => start = position,
                (false, _) => {}
            }
        }
        zlib::inflateEnd(&mut state);
        end.filter(|_| plain.is_empty()).map(|end| (start, end))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use rand::{RngCore, SeedableRng};

    use super::*;

    #[test]
    fn pieces_of_any_content_and_length_join_into_one_stream() {
        let mut noise = vec![0; 200_000];
        rand::rngs::StdRng::seed_from_u64(1).fill_bytes(&mut noise);
        let text = String::from_iter((0..300_000_u64).map(|number| format!("row {} ", number * number % 9973)));
        let mixed = [text.as_bytes(), &noise, &[0; 400_000], text.as_bytes()].concat();
        let short = (1..300).map(|length| &text.as_bytes()[..length]);
        let pieces = Vec::from_iter(short.chain([&noise[..], &mixed, &[0; 1 << 20]]));
        for level in [3, 9] {
            let mut joined = Vec::from_iter(pieces.iter().flat_map(|piece| open_ended(piece, level).unwrap()));
            joined.extend([3, 0]);
            let mut decoded = Vec::new();
            flate2::read::DeflateDecoder::new(&joined[..]).read_to_end(&mut decoded).unwrap();
            assert!(decoded == pieces.concat());
        }
    }
}
