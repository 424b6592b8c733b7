//! How long a text may be before a backtracking engine, such as JavaScript's, could be slow on it.
//!
//! The pattern becomes a graph of the engine's choices, and the engine is assumed to try every one. After any text,
//! some number of paths through the graph have reached each state, and their sum is the work at that character. The
//! search follows those numbers through all texts of one character, of two, and so on, until the work exceeds a
//! budget or no number grows any more. Texts that reach the same states share the greatest of their numbers.
//! Whatever is simplified counts too many paths, never too few: assertions always hold, and `{2,5}` is `+`.

use super::syntax::{Expr, Group, Item};

/// The most steps that the engine may take for each character.
const STEPS_PER_CHARACTER: u32 = 512;
/// The engine keeps each open choice on a stack, so that even a linear pattern gets no longer text.
const LONGEST: usize = 4096;
const MOST_STATES: usize = 256;
/// The most times that the search follows one text further.
const MOST_TRIES: usize = 512;

/// One bit for each ASCII character. The bit of NUL also stands for every character outside ASCII.
type Characters = u128;

#[derive(Clone, Copy)]
enum State {
    End,
    Read(Characters, usize),
    Choose(usize, usize),
}

/// The length up to which `expr` is sure to be quick. It is 0 where that is not known.
pub(super) fn longest_quick_text(expr: &Expr) -> usize {
    let mut states = vec![State::End];
    let Some(start) = add(expr, 0, &mut states).filter(|_| states.len() <= MOST_STATES) else { return 0 };
    let Some(order) = in_order(&states) else { return 0 };
    let is_anchored = matches!(expr, Expr::Sequence(terms) if matches!(terms.first(), Some(Expr::Start)));
    let alphabet = alphabet(&states);
    // For each set of states that some text reaches, the most paths to each state.
    let mut known = vec![vec![0_u32; states.len()]];
    known[0][start] = 1;
    let (mut grown, mut tries) = (vec![0], 0);
    for length in 0..=LONGEST {
        let layer: Vec<_> = grown.drain(..).map(|at| known[at].clone()).collect();
        for mut paths in layer {
            for &at in order.iter().rev() {
                if let State::Choose(first, second) = states[at] {
                    paths[first] = paths[first].saturating_add(paths[at]);
                    paths[second] = paths[second].saturating_add(paths[at]);
                }
            }
            tries += 1;
            if tries > MOST_TRIES || paths.iter().copied().fold(0, u32::saturating_add) > STEPS_PER_CHARACTER
            {
                return length.saturating_sub(1);
            }
            for &character in &alphabet {
                let mut next = after(character, &paths, &states);
                // With no anchor, the engine starts again at every character.
                next[start] += u32::from(!is_anchored);
                if let Some(at) = merge(next, &mut known).filter(|at| !grown.contains(at)) {
                    grown.push(at);
                }
            }
        }
    }
    LONGEST
}

/// The paths that go on past `character`.
fn after(character: Characters, paths: &[u32], states: &[State]) -> Vec<u32> {
    let mut later = vec![0; paths.len()];
    for (state, count) in states.iter().zip(paths) {
        match *state {
            State::Read(taken, next) if taken & character != 0 => later[next] += count,
            _ => {}
        }
    }
    later
}

/// Adds `paths` to what is known of their set of states, and gives its position if that has grown.
fn merge(paths: Vec<u32>, known: &mut Vec<Vec<u32>>) -> Option<usize> {
    let has_same_states = |other: &Vec<u32>| other.iter().zip(&paths).all(|(a, b)| (*a > 0) == (*b > 0));
    let Some(at) = known.iter().position(has_same_states) else {
        known.push(paths);
        return Some(known.len() - 1);
    };
    let mut has_grown = false;
    for (most, count) in known[at].iter_mut().zip(paths) {
        has_grown |= count > *most;
        *most = count.max(*most);
    }
    has_grown.then_some(at)
}

/// Adds the states of `expr`, which lead to the state `next`, and gives the first of them.
fn add(expr: &Expr, next: usize, states: &mut Vec<State>) -> Option<usize> {
    let state = match expr {
        Expr::Char(code) => State::Read(range(*code, *code), next),
        Expr::Set { negated, items } => State::Read(set(*negated, items), next),
        Expr::Dot => State::Read(Characters::MAX, next),
        Expr::Start | Expr::End | Expr::Boundary { .. } => State::Choose(0, next),
        Expr::Sequence(parts) => return parts.iter().try_rfold(next, |next, part| add(part, next, states)),
        Expr::Either(branches) => {
            let mut rest = 0;
            for branch in branches {
                let first = add(branch, next, states)?;
                states.push(State::Choose(first, rest));
                rest = states.len() - 1;
            }
            return Some(rest);
        }
        Expr::Group(Group::Capture, inner) => return add(inner, next, states),
        Expr::Group(Group::Flags(flags), inner) if flags.is_empty() => return add(inner, next, states),
        Expr::Group(Group::Ahead { .. }, inner) => State::Choose(add(inner, 0, states)?, next),
        Expr::Repeat { inner, max: Some(0 | 1), .. } => State::Choose(add(inner, next, states)?, next),
        Expr::Repeat { inner, min, .. } => {
            let again = states.len();
            states.push(State::End);
            let first = add(inner, again, states)?;
            states[again] = State::Choose(first, next);
            return Some(if *min == 0 { again } else { first });
        }
        Expr::Group(..) | Expr::Again(_) => return None,
    };
    states.push(state);
    (states.len() <= MOST_STATES).then(|| states.len() - 1)
}

fn range(from: u32, to: u32) -> Characters {
    (from..=to.min(0x7f)).fold(Characters::from(to > 0x7f), |all, code| all | 1 << code)
}

/// All that the set may match.
fn set(negated: bool, items: &[Item]) -> Characters {
    let mut listed = 0;
    for item in items {
        listed |= match item {
            Item::Range(from, to) => range(*from, *to),
            Item::Property(_) if negated => 0,
            Item::Property(_) => Characters::MAX,
            Item::Class(letter) => {
                let digits = range(0x30, 0x39);
                let class = match letter.to_ascii_lowercase() {
                    'd' => digits,
                    'w' => digits | range(0x41, 0x5a) | range(0x5f, 0x5f) | range(0x61, 0x7a),
                    _ => range(0x09, 0x0d) | range(0x20, 0x20) | 1,
                };
                if letter.is_ascii_uppercase() { !class | 1 } else { class }
            }
        };
    }
    if negated { !listed | 1 } else { listed }
}

/// The groups of characters that no state tells apart.
fn alphabet(states: &[State]) -> Vec<Characters> {
    let mut groups = vec![Characters::MAX];
    for state in states {
        let State::Read(taken, _) = *state else { continue };
        for at in 0..groups.len() {
            if groups[at] & taken != 0 && groups[at] & !taken != 0 {
                groups.push(groups[at] & !taken);
                groups[at] &= taken;
            }
        }
    }
    groups
}

/// The states, with each choice after both of its ways. There is no such order if a loop can match nothing.
fn in_order(states: &[State]) -> Option<Vec<usize>> {
    let (mut order, mut is_placed) = (Vec::new(), vec![false; states.len()]);
    while order.len() < states.len() {
        let before = order.len();
        for (at, state) in states.iter().enumerate() {
            let waits =
                matches!(*state, State::Choose(first, second) if !is_placed[first] || !is_placed[second]);
            if !is_placed[at] && !waits {
                is_placed[at] = true;
                order.push(at);
            }
        }
        if order.len() == before {
            return None;
        }
    }
    Some(order)
}
