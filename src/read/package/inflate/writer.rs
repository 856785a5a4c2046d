//! Writes one thread's pieces to the temporary file, less what a [`Sieve`] has no further use for.

use std::io;
use std::ops::Range;

use crate::read::storage::Patchwork;

/// Reads pieces as they are inflated, on any thread and in any order.
pub(in super::super) trait Sieve: Sync {
    /// `spare` is memory to work in.
    fn sift(&self, offset: u64, bytes: &[u8], spare: &mut [u8]) -> Sifted;
}

#[derive(Default)]
pub(in super::super) struct Sifted {
    /// What may be left as zeros, in order.
    pub(in super::super) holes: Vec<Range<usize>>,
    /// What starts after those, runs past the end, and is worth seeing whole.
    pub(in super::super) unfinished: Option<Range<usize>>,
}

pub(super) struct Writer<'a> {
    file: Option<&'a Patchwork>,
    sieve: Option<&'a dyn Sieve>,
    /// Holds what was unfinished, in case this thread takes the next piece too.
    room: &'a mut [u8],
    /// Where that lies in the stream, and how much of it has come.
    held: Option<(Range<u64>, usize)>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        file: Option<&'a Patchwork>,
        sieve: Option<&'a dyn Sieve>,
        room: &'a mut [u8],
    ) -> Self {
        Self { file, sieve, room, held: None }
    }

    pub(super) fn write(
        &mut self,
        mut offset: u64,
        mut bytes: &[u8],
        spare: &mut [u8],
    ) -> io::Result<()> {
        if let Some((place, length)) = &mut self.held
            && place.start + *length as u64 == offset
        {
            let taken;
            (taken, bytes) = bytes.split_at(bytes.len().min((place.end - offset) as usize));
            self.room[*length..][..taken.len()].copy_from_slice(taken);
            (*length, offset) = (*length + taken.len(), offset + taken.len() as u64);
            if offset < place.end {
                return Ok(());
            }
        }
        self.flush()?;
        if let Some(rest) = self.pass(offset, bytes, self.room.len(), spare)? {
            let length = bytes.len() - rest.start;
            self.room[..length].copy_from_slice(&bytes[rest.start..]);
            self.held = Some((offset + rest.start as u64..offset + rest.end as u64, length));
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        let Some((place, length)) = self.held.take() else { return Ok(()) };
        self.pass(place.start, &self.room[..length], 0, &mut []).map(drop)
    }

    /// Gives what is unfinished, if it fits in `room`, in place of writing it.
    fn pass(
        &self,
        offset: u64,
        bytes: &[u8],
        room: usize,
        spare: &mut [u8],
    ) -> io::Result<Option<Range<usize>>> {
        let Some(file) = self.file else { return Ok(None) };
        let sifted = self.sieve.map(|sieve| sieve.sift(offset, bytes, spare)).unwrap_or_default();
        let rest = sifted.unfinished.filter(|it| it.len() <= room);
        let end = rest.as_ref().map_or(bytes.len(), |it| it.start);
        let mut from = 0;
        for hole in sifted.holes.into_iter().chain(Some(end..end)) {
            file.write_at(offset + from as u64, &bytes[from..hole.start])?;
            from = hole.end;
        }
        Ok(rest)
    }
}
