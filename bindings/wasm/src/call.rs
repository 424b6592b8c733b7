//! Reading an operation's arguments from slots, and giving its result.

use crate::fault::{Result, Thrown, misuse};
use crate::imports::{self, Slot};

/// A type that an operation can take.
pub(crate) trait Argument: Sized {
    fn read(slot: Slot) -> Result<Self>;
}

/// A type that an operation can give.
pub(crate) trait Answer {
    /// Puts it in a new last slot.
    fn push(self);
}

/// What an operation returns: an answer, or perhaps an exception.
pub(crate) trait Returned {
    /// Leaves the answer or the exception's message in the last slot, and says whether it is the answer.
    fn give(self) -> bool;
}

impl<T: Answer> Returned for T {
    fn give(self) -> bool {
        self.push();
        true
    }
}

impl<T: Answer> Returned for Result<T> {
    fn give(self) -> bool {
        self.map_or_else(throw, T::give)
    }
}

fn throw(Thrown(message): Thrown) -> bool {
    message.push();
    false
}

/// A function whose parameters have the types in the tuple `Arguments`.
pub(crate) trait Operation<Arguments> {
    /// Calls it with the values in the slots from `first` on. The result is as for [`Returned::give`].
    fn run(self, first: Slot) -> bool;
}

/// `engine.ts` fills seven slots for each call, so that an argument which is left out reads as absent.
macro_rules! operations {
    ($(($($type:ident $index:literal)*))*) => {$(
        impl<Function: FnOnce($($type),*) -> R, R: Returned, $($type: Argument),*> Operation<($($type,)*)> for Function {
            #[inline]
            fn run(self, _first: Slot) -> bool {
                self($(match $type::read(_first + $index) {
                    Ok(argument) => argument,
                    Err(thrown) => return throw(thrown),
                }),*)
                .give()
            }
        }
    )*};
}

operations! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
}

/// The exception for an argument that is not what it must be.
pub(crate) fn expected(what: &str) -> Thrown {
    misuse(format!("an argument is not {what}"))
}

impl Argument for u32 {
    fn read(slot: Slot) -> Result<Self> {
        let number = imports::number(slot);
        // As in Node-API, a number that is out of range wraps around.
        if number.is_nan() { Err(expected("a number")) } else { Ok(number as i64 as Self) }
    }
}

impl Argument for u16 {
    fn read(slot: Slot) -> Result<Self> {
        u32::read(slot)?.try_into().map_err(|_| expected("a number below 65536"))
    }
}

impl Argument for bool {
    fn read(slot: Slot) -> Result<Self> {
        u32::read(slot).map(|number| number != 0).map_err(|_| expected("a boolean"))
    }
}

impl<T: Argument> Argument for Option<T> {
    fn read(slot: Slot) -> Result<Self> {
        if imports::is_absent(slot) { Ok(None) } else { T::read(slot).map(Some) }
    }
}

impl<T: Argument> Argument for Vec<T> {
    fn read(slot: Slot) -> Result<Self> {
        let length = usize::try_from(imports::length(slot)).map_err(|_| expected("an array"))?;
        (0..length).map(|index| T::read(imports::item(slot, index))).collect()
    }
}

impl Answer for () {
    fn push(self) {
        imports::push_undefined();
    }
}

impl Answer for bool {
    fn push(self) {
        imports::push_boolean(self);
    }
}

impl Answer for u32 {
    fn push(self) {
        imports::push_number(self.into());
    }
}

impl<T: Answer> Answer for Option<T> {
    fn push(self) {
        match self {
            Some(answer) => answer.push(),
            None => imports::push_null(),
        }
    }
}

impl<T: Answer> Answer for Vec<T> {
    fn push(self) {
        let count = self.len();
        for item in self {
            item.push();
        }
        imports::push_array(count);
    }
}

impl<A: Answer, B: Answer> Answer for (A, B) {
    fn push(self) {
        self.0.push();
        self.1.push();
        imports::push_array(2);
    }
}

impl<A: Answer, B: Answer, C: Answer> Answer for (A, B, C) {
    fn push(self) {
        self.0.push();
        self.1.push();
        self.2.push();
        imports::push_array(3);
    }
}
