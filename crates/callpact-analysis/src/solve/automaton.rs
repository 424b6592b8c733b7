//! The shortest string that matches some patterns and not others.
//!
//! Each pattern becomes a lazy automaton, and a breadth-first search steps all of them together. It
//! tries one character from each group that no pattern tells apart. A state also counts its length up
//! to the least that is wanted, and follows the excluded strings that begin with its text. There are
//! finitely many states, so running out of them proves that there is no such string.

use hashbrown::{HashMap, HashSet};
use regex_automata::Anchored;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::sets::{Set, Term};
use super::{Miss, Solver};

/// The most bytes for one automaton, and as many again for its states.
const MEMORY: usize = 8 << 20;
/// The characters that read best in an example, best first.
const PREFERRED: &str = "abcdefghijklmnopqrstuvwxyz1234567809ABCDEFGHIJKLMNOPQRSTUVWXYZ-_.";
const TOO_COMPLEX: Miss = Miss::Unsure("it depends on a pattern that is too large to compare");

/// What a string must be like.
pub(super) struct StringQuery {
    pub(super) min: u64,
    pub(super) max: u64,
    /// Patterns and their complements. Those that need backtracking are left out of the search.
    pub(super) patterns: Vec<Set>,
    pub(super) excluded: Vec<String>,
    /// Whether to take the last of the preferred characters first, for a string unlike the usual one.
    pub(super) odd: bool,
}

/// Sorted, inclusive ranges of characters.
type Ranges = Vec<(char, char)>;

pub(super) struct Automaton {
    dfa: DFA,
    cache: Cache,
    /// The sets of characters that it tells apart.
    classes: Vec<Ranges>,
}

/// Where one automaton is after some text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Progress {
    Matched,
    Failed,
    At(LazyStateID),
}

impl Automaton {
    fn new(linear: &str) -> Option<Self> {
        // Skipping whole characters keeps a match from starting inside one.
        let hir = regex_syntax::parse(&format!("(?s:.)*?(?:{linear})")).ok()?;
        let nfa = thompson::Config::new()
            .nfa_size_limit(Some(MEMORY))
            .which_captures(thompson::WhichCaptures::None);
        let nfa = thompson::Compiler::new().configure(nfa).build_from_hir(&hir).ok()?;
        // Clearing the cache would change the meaning of the states that are held.
        let config = DFA::config().cache_capacity(MEMORY).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        let word = vec![('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
        let mut classes = vec![word, vec![('\n', '\n')], vec![('\r', '\r')]];
        collect_classes(&hir, &mut classes);
        classes.sort_unstable();
        classes.dedup();
        Some(Self { cache: dfa.create_cache(), dfa, classes })
    }

    fn start(&mut self) -> Result<Progress, Miss> {
        let config = start::Config::new().anchored(Anchored::Yes);
        self.dfa.start_state(&mut self.cache, &config).map(Progress::At).map_err(|_| TOO_COMPLEX)
    }

    fn step(&mut self, mut progress: Progress, letter: char) -> Result<Progress, Miss> {
        for byte in letter.encode_utf8(&mut [0; 4]).bytes() {
            let Progress::At(state) = progress else { break };
            progress = match self.dfa.next_state(&mut self.cache, state, byte).map_err(|_| TOO_COMPLEX)? {
                next if next.is_match() => Progress::Matched,
                next if next.is_dead() => Progress::Failed,
                next => Progress::At(next),
            };
        }
        Ok(progress)
    }

    fn matches_at_end(&mut self, progress: Progress) -> Result<bool, Miss> {
        let Progress::At(state) = progress else { return Ok(progress == Progress::Matched) };
        Ok(self.dfa.next_eoi_state(&mut self.cache, state).map_err(|_| TOO_COMPLEX)?.is_match())
    }
}

fn collect_classes(hir: &Hir, classes: &mut Vec<Ranges>) {
    match hir.kind() {
        HirKind::Literal(text) => {
            classes.extend(String::from_utf8_lossy(&text.0).chars().map(|it| vec![(it, it)]))
        }
        HirKind::Class(Class::Unicode(class)) => {
            classes.push(class.iter().map(|it| (it.start(), it.end())).collect())
        }
        HirKind::Class(Class::Bytes(class)) => {
            classes.push(class.iter().map(|it| (it.start().into(), it.end().into())).collect());
        }
        kind => {
            for inner in kind.subs() {
                collect_classes(inner, classes);
            }
        }
    }
}

/// One character for each group of characters that no class tells apart.
fn alphabet(classes: &[Ranges], odd: bool) -> Vec<char> {
    let after = |last: char| (last..=char::MAX).nth(1);
    let edges = classes.iter().flatten().flat_map(|&(first, last)| [Some(first), after(last)]).flatten();
    let mut edges: Vec<_> = edges.chain(['\0']).collect();
    edges.sort_unstable_by_key(|letter| (letter.is_control(), *letter));
    edges.dedup();
    let mut seen = HashSet::new();
    let is_new = |&letter: &char| {
        let holds = |ranges: &Ranges| {
            ranges
                .get(ranges.partition_point(|range| range.1 < letter))
                .is_some_and(|range| range.0 <= letter)
        };
        seen.insert(classes.iter().map(holds).collect::<Vec<_>>())
    };
    let last_first = PREFERRED.chars().rev().filter(|_| odd);
    last_first.chain(PREFERRED.chars()).chain(' '..='~').chain(edges).filter(is_new).collect()
}

/// Where all the automata are, and the text so far while an excluded string starts with it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    progress: Vec<Progress>,
    prefix: Option<String>,
}

struct ReachedState {
    state: State,
    length: u64,
    /// The visit before this one, and the character that led here.
    from: Option<(usize, char)>,
}

impl Solver {
    /// [`Miss::Empty`] is a proof. A string that is found may still break a pattern that was left out.
    pub(super) fn shortest_string(&mut self, wanted: &StringQuery) -> Result<String, Miss> {
        let mut automata = std::mem::take(&mut self.automata);
        let found = self.walk(&mut automata, wanted);
        self.automata = automata;
        found
    }

    fn walk(
        &mut self,
        automata: &mut HashMap<Set, Option<Automaton>>,
        wanted: &StringQuery,
    ) -> Result<String, Miss> {
        let mut excluded: Vec<&str> = wanted.excluded.iter().map(String::as_str).collect();
        excluded.sort_unstable();
        let mut classes: Vec<Ranges> =
            excluded.iter().flat_map(|it| it.chars()).map(|it| vec![(it, it)]).collect();
        let (mut patterns, mut progress) = (Vec::new(), Vec::new());
        for &set in &wanted.patterns {
            let Term::Pattern(pattern) = &*self.sets.shared(set) else { continue };
            let mut cost = 0;
            let automaton = automata.entry(set.positive()).or_insert_with(|| {
                let automaton = Automaton::new(pattern.linear()?);
                cost = 500 + automaton.as_ref().map_or(MEMORY / 32, |it| it.dfa.get_nfa().states().len() * 8);
                automaton
            });
            self.charge(cost)?;
            if let Some(automaton) = automaton {
                classes.extend(automaton.classes.iter().cloned());
                progress.push(automaton.start()?);
                patterns.push(set);
            }
        }
        classes.sort_unstable();
        classes.dedup();
        self.charge(classes.len() * (64 + classes.iter().map(Vec::len).sum::<usize>()) / 2)?;
        let alphabet = alphabet(&classes, wanted.odd);

        let state = State { progress, prefix: Some(String::new()) };
        let (mut visits, mut seen) = (vec![ReachedState { state, length: 0, from: None }], HashSet::new());
        for at in 0.. {
            let Some(ReachedState { state, length, .. }) = visits.get(at) else { break };
            let (state, length) = (state.clone(), *length);
            let mut accepted = length >= wanted.min
                && state.prefix.as_deref().is_none_or(|it| excluded.binary_search(&it).is_err());
            let mut next = vec![Some(Vec::new()); if length < wanted.max { alphabet.len() } else { 0 }];
            for (&set, &progress) in patterns.iter().zip(&state.progress) {
                let Some(Some(automaton)) = automata.get_mut(&set.positive()) else { continue };
                let before = automaton.cache.memory_usage();
                accepted &= automaton.matches_at_end(progress)? != set.is_complement();
                let hopeless = if set.is_complement() { Progress::Matched } else { Progress::Failed };
                for (slot, &letter) in next.iter_mut().zip(&alphabet) {
                    let Some(list) = slot else { continue };
                    match automaton.step(progress, letter)? {
                        stepped if stepped == hopeless => *slot = None,
                        stepped => list.push(stepped),
                    }
                }
                self.charge(alphabet.len() + automaton.cache.memory_usage().saturating_sub(before) / 4)?;
            }
            if accepted {
                let steps = std::iter::successors(visits[at].from, |&(earlier, _)| visits[earlier].from);
                return Ok(steps.map(|(_, letter)| letter).collect::<Vec<_>>().into_iter().rev().collect());
            }
            for (progress, &letter) in next.into_iter().zip(&alphabet) {
                let Some(progress) = progress else { continue };
                self.charge(3)?;
                let prefix =
                    state.prefix.as_ref().map(|prefix| format!("{prefix}{letter}")).filter(|prefix| {
                        let nearest = excluded.get(excluded.partition_point(|text| *text < prefix.as_str()));
                        nearest.is_some_and(|text| text.starts_with(prefix.as_str()))
                    });
                let state = State { progress, prefix };
                if seen.insert((state.clone(), wanted.min.min(length + 1))) {
                    visits.push(ReachedState { state, length: length + 1, from: Some((at, letter)) });
                }
            }
        }
        Err(Miss::Empty)
    }
}
