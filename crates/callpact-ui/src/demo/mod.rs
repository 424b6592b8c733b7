//! Made-up traffic, for `callpact ui --demo` and the benchmark.
//!
//! It tells one story over six weeks: a new model makes fewer slips, and then a new prompt makes it invent a priority.

use std::error::Error;

use callpact::{Schema, Value, object};
use callpact_contract::contract::{Contract, Loader};
use callpact_ledger::{Call, DEFAULT_LEASE, Ledger, RecordOptions, Recording, Time};

use crate::chart::DAY_MILLIS;

/// How many calls the demo has.
pub const CALLS: u64 = 6000;

const DAYS: u64 = 42;
const NEW_MODEL_DAY: u64 = 12;
const NEW_VERSION_DAY: u64 = 22;
const NEW_PROMPT_DAY: u64 = 33;

const TITLES: [&str; 6] = [
    "Teleporter arrives five minutes early",
    "Invisible ink is visible",
    "Cannot log in to the moon base",
    "Charged twice for one dragon egg",
    "Flying carpet pulls to the left",
    "Time machine shows the wrong date",
];

/// Records `count` made-up calls in `ledger`, and gives their contracts as they are today.
pub fn fill(ledger: &Ledger, count: u64) -> Result<Vec<Contract>, Box<dyn Error + Send + Sync>> {
    let (load, options) = (|text: &str| Loader::default().text(text), RecordOptions::default());
    let (ticket, refund) = (load(include_str!("ticket.yaml"))?, load(include_str!("refund.yaml"))?);
    // The limit for approval has been lowered since the calls were made, which gives replay something to find.
    let earlier_refund = load(&include_str!("refund.yaml").replace("195.0", "200.0"))?;
    let meeting = Schema::from_json_schema(&include_str!("meeting.json").parse()?)?;
    let (tickets, refunds) =
        (ledger.recorder(&ticket, &options)?, ledger.recorder(&earlier_refund, &options)?);
    let meetings = ledger.tool_recorder("book_meeting", &meeting, &[], &options)?;

    let (now, mut batch, mut last_refunds) = (Time::now().unix_millis(), Vec::new(), Vec::new());
    for number in 0..count {
        let time = Time::from_unix_millis(now - (DAYS * (count - number) * DAY_MILLIS as u64 / count) as i64);
        let mut story = Story { number, time, day: number * DAYS / count, seed: number };
        batch.push(match number % 10 {
            0..6 => tickets.begin(story.ticket(), |_| Ok(()))?,
            6..9 => refunds.begin(story.refund(), |_| Ok(()))?,
            _ => {
                let call = story.meeting();
                let outcome = meetings.parse(&call);
                meetings.begin(call, &outcome)?
            }
        });
        if number % 10 == 6 && count - number <= 50 {
            last_refunds.push(story.request_id());
        }
        if batch.len() == 1000 || number + 1 == count {
            for receipt in Recording::commit_all(std::mem::take(&mut batch)) {
                receipt?;
            }
        }
    }
    for id in last_refunds {
        if ledger.claim(&id, "pay out", DEFAULT_LEASE)? == callpact_ledger::Claim::Won {
            ledger.abandon(&id, "pay out", "the made-up bank did not answer")?;
        }
    }
    Ok(vec![ticket, refund])
}

/// One call's place in the story.
struct Story {
    number: u64,
    time: Time,
    day: u64,
    seed: u64,
}

impl Story {
    /// A number below `end` that is the same in every run (SplitMix64).
    fn below(&mut self, end: u64) -> u64 {
        self.seed = self.seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.seed ^ (self.seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % end
    }

    fn happens(&mut self, per_thousand: u64) -> bool {
        self.below(1000) < per_thousand
    }

    fn one_of<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len() as u64) as usize]
    }

    fn request_id(&self) -> String {
        format!("demo-{:04}", self.number)
    }

    /// The call that sends `value`, now and then with a slip in the writing.
    fn call(&mut self, value: &Value, prompt: &str, schema_version: Option<u32>) -> Call {
        let is_new_model = self.day >= NEW_MODEL_DAY;
        let json = format!("{value:#}");
        let text = match self.below(if is_new_model { 300 } else { 100 }) {
            0..12 => format!("```json\n{json}\n```"),
            12..18 => format!("Sure! Here it is:\n{json}"),
            18..21 => format!("{},\n}}", json.trim_end_matches(['\n', '}'])),
            21 => json[..json.len() * 2 / 3].into(),
            _ => json,
        };
        let tenant = self.one_of(&["made-up-shop", "pretend-bank", "imaginary-air"]);
        let labels =
            [("tenant", tenant.into()), ("trace", format!("https://traces.example/{}", self.number))];
        Call {
            schema_version,
            model: Some(if is_new_model { "pretend-2" } else { "pretend-1" }.into()),
            prompt_version: Some(prompt.into()),
            time: Some(self.time),
            labels: labels.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            request: Some(
                object! { "messages" => vec![object! { "role" => "user", "content" => "A made-up request." }] },
            ),
            ..Call::new(self.request_id(), text)
        }
    }

    fn ticket(&mut self) -> Call {
        let priority = match self.day >= NEW_PROMPT_DAY && self.happens(260) {
            true => self.one_of(&["urgent", "urgent", "urgent", "critical", "normal"]),
            false if self.happens(40) => "High",
            false => self.one_of(&["low", "medium", "high"]),
        };
        let actions = if self.happens(12) {
            vec![]
        } else {
            vec![self.one_of(&["call back", "send a wizard", "refund"])]
        };
        let mut members = vec![("title", self.one_of(&TITLES).into()), ("priority", priority.into())];
        let version = if self.day >= NEW_VERSION_DAY { 2 } else { 1 };
        members.extend(
            (version == 2).then(|| ("customerId", format!("FAKE-{}", 10_000 + self.below(90_000)).into())),
        );
        members.push(("actions", actions.into()));
        members.extend(self.happens(50).then(|| ("mood", "puzzled".into())));
        if self.happens(6) {
            members.remove(0);
        }
        let prompt = if self.day >= NEW_PROMPT_DAY { "support-b" } else { "support-a" };
        self.call(&Value::Object(members.into_iter().collect()), prompt, Some(version))
    }

    fn refund(&mut self) -> Call {
        let (amount, order) = (5 + self.below(240) as i64, format!("TOY-{}", 1000 + self.below(9000)));
        let amount: Value = match self.below(100) {
            0 => (-amount).into(),
            1..7 => format!("{amount}.50").into(),
            _ => amount.into(),
        };
        let mut members = vec![
            ("order", order.into()),
            ("amount", amount),
            ("reason", self.one_of(&["damaged", "late", "unwanted"]).into()),
        ];
        members.extend(self.happens(10).then(|| ("dry_rnu", true.into())));
        self.call(&Value::Object(members.into_iter().collect()), "refund-a", Some(1))
    }

    fn meeting(&mut self) -> Call {
        let mut meeting = object! {
            "topic" => self.one_of(&["Unicorn budget", "Naming the new cloud", "Retrospective on next year"]),
            "minutes" => if self.happens(25) { 480 } else { 30 },
            "place" => object! { "kind" => "office", "room" => "Atlantis" },
            "guests" => vec![object! { "team" => "Wizards", "must_attend" => true }, object! { "team" => "Robots" }],
            "agenda" => Value::Null,
        };
        if self.happens(60)
            && let Some(members) = meeting.as_object_mut()
        {
            members.insert("snacks", "moon cheese".into());
        }
        self.call(&meeting, "calendar-a", None)
    }
}
