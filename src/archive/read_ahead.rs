//! Reads a stream on a thread of its own, so that decompressing and parsing each have a core.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

const BLOCK_SIZE: usize = 1 << 18;
const BLOCKS_AHEAD: usize = 4;

pub struct ReadAhead {
    /// An empty block ends the stream.
    blocks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl ReadAhead {
    /// `open` runs on that thread too, since a decoder need not be `Send`. Its error comes with the first read.
    pub fn new<R: Read>(open: impl FnOnce() -> io::Result<R> + Send + 'static) -> io::Result<Self> {
        let (sender, blocks) = sync_channel(BLOCKS_AHEAD);
        std::thread::Builder::new().spawn(move || {
            if let Err(error) = open().and_then(|input| send_blocks(input, &sender)) {
                sender.send(Err(error)).ok();
            }
        })?;
        Ok(Self { blocks, current: Cursor::default(), has_ended: false })
    }
}

fn send_blocks(mut input: impl Read, sender: &SyncSender<io::Result<Vec<u8>>>) -> io::Result<()> {
    loop {
        let mut block = Vec::with_capacity(BLOCK_SIZE);
        let length = input.by_ref().take(BLOCK_SIZE as u64).read_to_end(&mut block)?;
        if sender.send(Ok(block)).is_err() || length == 0 {
            return Ok(());
        }
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.has_ended && self.current.position() == self.current.get_ref().len() as u64 {
            let block = self.blocks.recv().map_err(|_| io::Error::other("it could not be read to its end"))??;
            self.has_ended = block.is_empty();
            self.current = Cursor::new(block);
        }
        self.current.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_comes_in_order_and_the_end_stays_the_end() {
        for length in [0, 1, BLOCK_SIZE, BLOCK_SIZE * (BLOCKS_AHEAD + 2) + 1] {
            let bytes = Vec::from_iter((0..length).map(|at| (at % 251) as u8));
            let (input, mut read) = (Cursor::new(bytes.clone()), Vec::new());
            let mut reader = ReadAhead::new(|| Ok(input)).unwrap();
            reader.read_to_end(&mut read).unwrap();
            assert!(read == bytes);
            assert_eq!(reader.read(&mut [0]).unwrap(), 0);
        }
    }

    #[test]
    fn a_failure_never_looks_like_the_end() {
        let mut cut = crate::archive::gzip(&[7; 1000]).unwrap();
        cut.truncate(cut.len() - 4);
        let mut reader = ReadAhead::new(|| Ok(flate2::read::GzDecoder::new(Cursor::new(cut)))).unwrap();
        assert_eq!(reader.read_to_end(&mut Vec::new()).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
        assert!(reader.read(&mut [0]).is_err());
    }
}
