//! A quick test that spares most words of a text the lookup among the tools.

/// The last two bytes of some names. For each last byte, a bit stands for the bytes that may come before it.
#[derive(Debug)]
pub(super) struct NameEndings(Box<[u32; 256]>);

impl NameEndings {
    pub(super) fn of<'n>(names: impl Iterator<Item = &'n str>) -> Self {
        let mut table = Box::new([0; 256]);
        for name in names {
            match *name.as_bytes() {
                [] => {}
                [only] => table[usize::from(only)] = u32::MAX,
                [.., before, last] => table[usize::from(last)] |= bit(before),
            }
        }
        Self(table)
    }

    /// False only if `text` ends with none of the names.
    pub(super) fn may_end(&self, text: &[u8]) -> bool {
        match *text {
            [] => false,
            [only] => self.0[usize::from(only)] != 0,
            [.., before, last] => self.0[usize::from(last)] & bit(before) != 0,
        }
    }
}

fn bit(byte: u8) -> u32 {
    1 << (byte % 32)
}
