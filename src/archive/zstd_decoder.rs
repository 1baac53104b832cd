//! A zstd decoder that its thread uses again. Making one takes longer than decoding a small package's member.

use std::cell::Cell;
use std::io;

use zstd::stream::raw::{DParameter, Decoder, InBuffer, Operation, OutBuffer, WriteBuf};

use crate::model::limits;

/// After more than this, a decoder holds too much memory to be kept.
const MOST_DECODED: usize = 1 << 20;

thread_local!(static IDLE: Cell<Option<Decoder<'static>>> = const { Cell::new(None) });

pub struct ZstdDecoder {
    decoder: Option<Decoder<'static>>,
    decoded: usize,
}

impl ZstdDecoder {
    pub fn new() -> io::Result<Self> {
        let mut decoder = IDLE.take().map_or_else(Decoder::new, Ok)?;
        decoder.reinit()?;
        decoder.set_parameter(DParameter::WindowLogMax(limits::ZSTD_WINDOW.max.ilog2()))?;
        Ok(Self { decoder: Some(decoder), decoded: 0 })
    }

    fn inner(&mut self) -> &mut Decoder<'static> {
        self.decoder.as_mut().expect("only `drop` takes it")
    }
}

impl Operation for ZstdDecoder {
    fn run<C: WriteBuf + ?Sized>(&mut self, input: &mut InBuffer<'_>, out: &mut OutBuffer<'_, C>) -> io::Result<usize> {
        let start = out.pos();
        self.inner().run(input, out).inspect(|_| self.decoded += out.pos() - start)
    }

    fn reinit(&mut self) -> io::Result<()> {
        self.inner().reinit()
    }

    fn finish<C: WriteBuf + ?Sized>(&mut self, out: &mut OutBuffer<'_, C>, ends_frame: bool) -> io::Result<usize> {
        self.inner().finish(out, ends_frame)
    }
}

impl Drop for ZstdDecoder {
    fn drop(&mut self) {
        IDLE.set(self.decoder.take().filter(|_| self.decoded <= MOST_DECODED));
    }
}
