//! Reading an object shape.

use super::definition::Source;
use super::fault::{Built, DefinitionFault, DefinitionSite, in_backticks};
use super::lower::{DefinitionReader, Member, Presence};
use crate::json::{Map, Text};
use crate::schema::{Node, ObjectRules, Property, Types, Undeclared};

enum KeySyntax<'a> {
    Policy,
    Spread,
    Index(&'a str),
    Required(&'a str),
    Optional(&'a str),
    /// What comes before an escaped question mark.
    Question(&'a str),
}

impl<'a> KeySyntax<'a> {
    #[inline(always)]
    fn read(key: &'a str) -> Self {
        let unescaped = |name: &'a str| match name.as_bytes() {
            br"\+" | br"\..." | [b'\\', b'[', .., b']'] => &name[1..],
            _ => name,
        };
        match key.as_bytes() {
            b"+" => Self::Policy,
            b"..." => Self::Spread,
            [b'[', .., b']'] => Self::Index(&key[1..key.len() - 1]),
            [.., b'\\', b'?'] => Self::Question(&key[..key.len() - 2]),
            [.., b'?'] => Self::Optional(unescaped(&key[..key.len() - 1])),
            _ => Self::Required(unescaped(key)),
        }
    }
}

impl<'a> DefinitionReader<'a> {
    pub(super) fn object(
        &mut self,
        members: impl ExactSizeIterator<Item = (&'a Text, Source<'a>)>,
        whole: DefinitionSite,
    ) -> Built {
        self.account(whole, members.len())?;
        let properties = Map::with_capacity(members.len());
        let mut rules = Box::new(ObjectRules { properties, ..ObjectRules::default() });
        let (mut spread, mut signatures) = (None, Vec::new());
        for (key, value) in members {
            let site = DefinitionSite::whole(value.address());
            let question;
            let (name, optional) = match KeySyntax::read(key) {
                KeySyntax::Required(name) => (name, false),
                KeySyntax::Optional(name) => (name, true),
                KeySyntax::Question(start) => {
                    question = [start, "?"].concat();
                    (question.as_str(), false)
                }
                KeySyntax::Policy if rules.undeclared != Undeclared::Unstated => {
                    return Err(repeated(key, site));
                }
                KeySyntax::Spread if spread.is_some() => return Err(repeated(key, site)),
                KeySyntax::Policy => {
                    rules.undeclared = policy(value, site)?;
                    continue;
                }
                KeySyntax::Spread => {
                    spread = Some((site, self.node(value)?));
                    continue;
                }
                KeySyntax::Index(keys) => {
                    signatures.push((site, self.key_expression(keys, site)?, self.node(value)?));
                    continue;
                }
            };
            if rules.properties.contains_key(name) {
                return Err(repeated(name, site));
            }
            let name = if name.len() == key.len() { key.clone() } else { Text::new(name) };
            let Member { node, presence } = self.member(value)?;
            let (required, default) = match presence {
                Presence::Required => (!optional, None),
                Presence::Optional => (false, None),
                Presence::Default(fill) if !optional => (false, Some(fill)),
                Presence::Default(_) => {
                    let fault = site.fault("a key with a default is optional already");
                    return Err(fault.hint("take the `?` off the key"));
                }
            };
            match default {
                None => rules.properties.push_absent(name, Property { node, required, default: None }),
                Some(fill) => {
                    rules.properties.push_absent(name, Property { node, required, default: Some(*fill) })
                }
            }
        }
        if rules.undeclared == Undeclared::Unstated {
            rules.undeclared = self.scope.undeclared;
        }
        let mut object = self.builder.add(Node { object: Some(rules), ..Node::of(Types::OBJECT) });
        for (site, key, value) in signatures {
            object =
                self.builder.apply(site, &[object, key], move |builder| builder.index(object, key, value))?;
        }
        match spread {
            Some((site, base)) => {
                self.builder.apply(site, &[base, object], move |it| it.overlay(base, object, "`...`"))
            }
            None => Ok(object),
        }
    }
}

fn repeated(key: &str, site: DefinitionSite) -> DefinitionFault {
    site.fault(format!("the key {} is declared twice", in_backticks(key)))
}

pub(super) fn policy(value: Source, site: DefinitionSite) -> Built<Undeclared> {
    match value.text() {
        Some("ignore") => Ok(Undeclared::Keep),
        Some("reject") => Ok(Undeclared::Reject),
        Some("delete") => Ok(Undeclared::Strip),
        other => Err(site.fault("`+` must be `ignore`, `reject` or `delete`").maybe_hint(match other {
            Some("strip") => Some("did you mean `delete`?".into()),
            Some("keep") => Some("did you mean `ignore`?".into()),
            other => other.and_then(|word| super::fault::did_you_mean(word, ["ignore", "reject", "delete"])),
        })),
    }
}
