//! The keywords of JSON Schema, and the drafts that have them.

use std::ops::RangeInclusive;

use super::Draft;

/// A group of keywords that a metaschema can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Vocabulary {
    Core,
    Applicator,
    Unevaluated,
    Validation,
    Annotation,
}

/// Where a keyword's value has schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holds {
    /// Nowhere.
    Plain,
    /// It is a schema or a list of them.
    Direct,
    /// It is an object of them.
    ByName,
}

macro_rules! keywords {
    ($($name:literal $variant:ident $vocabulary:ident $first:ident..=$last:ident $holds:ident;)*) => {
        /// A keyword that has a meaning to the importer in some draft.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Keyword {
            $($variant),*
        }

        impl Keyword {
            #[inline]
            pub(crate) fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub(super) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }

            #[inline]
            pub(super) fn vocabulary(self) -> Vocabulary {
                match self {
                    $(Self::$variant => Vocabulary::$vocabulary),*
                }
            }

            #[inline]
            pub(super) fn drafts(self) -> RangeInclusive<Draft> {
                match self {
                    $(Self::$variant => Draft::$first..=Draft::$last),*
                }
            }

            pub(super) fn holds(self) -> Holds {
                match self {
                    $(Self::$variant => Holds::$holds),*
                }
            }
        }
    };
}

keywords! {
    "type" Type Validation V4..=V2020 Plain;
    "enum" Enum Validation V4..=V2020 Plain;
    "const" Const Validation V6..=V2020 Plain;
    "minimum" Minimum Validation V4..=V2020 Plain;
    "maximum" Maximum Validation V4..=V2020 Plain;
    "exclusiveMinimum" ExclusiveMinimum Validation V4..=V2020 Plain;
    "exclusiveMaximum" ExclusiveMaximum Validation V4..=V2020 Plain;
    "multipleOf" MultipleOf Validation V4..=V2020 Plain;
    "minLength" MinLength Validation V4..=V2020 Plain;
    "maxLength" MaxLength Validation V4..=V2020 Plain;
    "pattern" Pattern Validation V4..=V2020 Plain;
    "minItems" MinItems Validation V4..=V2020 Plain;
    "maxItems" MaxItems Validation V4..=V2020 Plain;
    "uniqueItems" UniqueItems Validation V4..=V2020 Plain;
    "minContains" MinContains Validation V2019..=V2020 Plain;
    "maxContains" MaxContains Validation V2019..=V2020 Plain;
    "minProperties" MinProperties Validation V4..=V2020 Plain;
    "maxProperties" MaxProperties Validation V4..=V2020 Plain;
    "required" Required Validation V4..=V2020 Plain;
    "dependentRequired" DependentRequired Validation V2019..=V2020 Plain;
    "nullable" Nullable Validation V4..=V2020 Plain;
    "prefixItems" PrefixItems Applicator V2020..=V2020 Direct;
    "items" Items Applicator V4..=V2020 Direct;
    "additionalItems" AdditionalItems Applicator V4..=V2019 Direct;
    "contains" Contains Applicator V6..=V2020 Direct;
    "properties" Properties Applicator V4..=V2020 ByName;
    "patternProperties" PatternProperties Applicator V4..=V2020 ByName;
    "additionalProperties" AdditionalProperties Applicator V4..=V2020 Direct;
    "propertyNames" PropertyNames Applicator V6..=V2020 Direct;
    "dependencies" Dependencies Applicator V4..=V2020 ByName;
    "dependentSchemas" DependentSchemas Applicator V2019..=V2020 ByName;
    "allOf" AllOf Applicator V4..=V2020 Direct;
    "anyOf" AnyOf Applicator V4..=V2020 Direct;
    "oneOf" OneOf Applicator V4..=V2020 Direct;
    "not" Not Applicator V4..=V2020 Direct;
    "if" If Applicator V7..=V2020 Direct;
    "then" Then Applicator V7..=V2020 Direct;
    "else" Else Applicator V7..=V2020 Direct;
    "unevaluatedItems" UnevaluatedItems Unevaluated V2019..=V2020 Direct;
    "unevaluatedProperties" UnevaluatedProperties Unevaluated V2019..=V2020 Direct;
    "$ref" Ref Core V4..=V2020 Plain;
    "$dynamicRef" DynamicRef Core V2020..=V2020 Plain;
    "$recursiveRef" RecursiveRef Core V2019..=V2019 Plain;
    "$schema" Schema Core V4..=V2020 Plain;
    "$id" Id Core V6..=V2020 Plain;
    "id" OldId Core V4..=V4 Plain;
    "$anchor" Anchor Core V2019..=V2020 Plain;
    "$dynamicAnchor" DynamicAnchor Core V2020..=V2020 Plain;
    "$recursiveAnchor" RecursiveAnchor Core V2019..=V2019 Plain;
    "$vocabulary" Vocabulary Core V2019..=V2020 Plain;
    "$defs" Defs Core V4..=V2020 ByName;
    "definitions" Definitions Core V4..=V2020 ByName;
    "format" Format Annotation V4..=V2020 Plain;
    "title" Title Annotation V4..=V2020 Plain;
    "description" Description Annotation V4..=V2020 Plain;
    "default" Default Annotation V4..=V2020 Plain;
    "x-aliases" Aliases Annotation V4..=V2020 Plain;
}

impl Keyword {
    /// Whether it can make a value invalid. `format` is not counted, as that depends on its value.
    pub(crate) fn constrains(self) -> bool {
        matches!(self, Self::Ref | Self::DynamicRef | Self::RecursiveRef)
            || !matches!(self.vocabulary(), Vocabulary::Core | Vocabulary::Annotation)
    }
}
