//! Substrait's types.
//!
//! They say more than eggplan's do: every decimal has a precision, and `varchar(10)` is not
//! `string`. A query is planned over eggplan's types, which say what the values are. Substrait's are
//! worked out again on the way out, with a cast wherever they must be what they were.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use eggplan::ir::{ArithmeticOp, DataType};
use substrait::proto;
use substrait::proto::extensions::simple_extension_declaration::MappingType;
use substrait::proto::r#type::{self as kinds, Kind, Nullability};

use crate::error::{Result, at_most, invalid, required, unsupported};
use crate::limits;

/// The most digits of a decimal.
pub(crate) const DIGITS: u16 = 38;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Type {
    pub(crate) class: Class,
    /// One of DataFusion's encodings, which it does not declare. An integer with one is unsigned.
    pub(crate) variation: u32,
    pub(crate) nullable: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Class {
    /// The plan does not say, as for the columns of an extension relation.
    Unknown,
    Boolean,
    /// With its bits.
    Integer(u8),
    Float(u8),
    /// With its precision and scale.
    Decimal(u16, u16),
    String,
    VarChar(i32),
    FixedChar(i32),
    Binary,
    Date,
    /// With the digits of its seconds.
    Time(i32),
    Timestamp(i32),
    /// Carried as it came, with the number of names that the fields of its structs take.
    Other(Arc<Kind>, usize),
}

impl Class {
    pub(crate) fn required(self) -> Type {
        Type { class: self, variation: 0, nullable: false }
    }

    pub(crate) fn nullable(self) -> Type {
        self.required().null_if(true)
    }

    /// A type without fields that is only carried.
    pub(crate) fn other(mut kind: Kind) -> Self {
        set_header(&mut kind, true, None);
        Self::Other(Arc::new(kind), 0)
    }

    /// A decimal with so many digits before and after the point, as far as they fit.
    pub(crate) fn decimal(whole: u16, scale: u16) -> Self {
        Self::Decimal((whole + scale).clamp(1, DIGITS), scale)
    }

    /// The class for one of eggplan's types. `numeric` has none, since it has no precision.
    pub(crate) fn of(data_type: &DataType) -> Option<Self> {
        Some(match data_type {
            DataType::Boolean => Self::Boolean,
            DataType::Int16 => Self::Integer(16),
            DataType::Int32 => Self::Integer(32),
            DataType::Int64 => Self::Integer(64),
            DataType::Decimal(Some((precision @ 1..=DIGITS, scale))) if scale <= precision => {
                Self::Decimal(*precision, *scale)
            }
            DataType::Float32 => Self::Float(32),
            DataType::Float64 => Self::Float(64),
            DataType::Bytes => Self::Binary,
            DataType::Date => Self::Date,
            DataType::Time => Self::Time(6),
            DataType::Timestamp => Self::Timestamp(6),
            DataType::Interval => Self::other(Kind::IntervalCompound(kinds::IntervalCompound {
                precision: 6,
                ..Default::default()
            })),
            DataType::Other(name) if **name == "uuid" => {
                Self::other(Kind::Uuid(Default::default()))
            }
            zoned if zoned.is_zoned() => {
                let kind = kinds::PrecisionTimestampTz { precision: 6, ..Default::default() };
                Self::other(Kind::PrecisionTimestampTz(kind))
            }
            text if text.is_default_text() => Self::String,
            _ => return None,
        })
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::VarChar(_) | Self::FixedChar(_))
    }
}

impl Type {
    pub(crate) fn null_if(self, nullable: bool) -> Self {
        Self { nullable, ..self }
    }

    /// Whether the two differ at most in nullability.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.class, self.variation) == (&other.class, other.variation)
    }

    /// eggplan's type for the same values, if it has one.
    pub(crate) fn data_type(&self) -> Option<DataType> {
        Some(match self.class {
            Class::Boolean => DataType::Boolean,
            Class::Integer(bits) => match bits + u8::from(self.variation != 0) {
                ..=16 => DataType::Int16,
                17..=32 => DataType::Int32,
                33..=64 => DataType::Int64,
                _ => DataType::decimal(20, 0),
            },
            Class::Float(32) => DataType::Float32,
            Class::Float(_) => DataType::Float64,
            Class::Decimal(precision, scale) => DataType::decimal(precision, scale),
            Class::String | Class::VarChar(_) | Class::FixedChar(_) => DataType::Text,
            Class::Binary => DataType::Bytes,
            Class::Date => DataType::Date,
            Class::Time(_) => DataType::Time,
            Class::Timestamp(_) => DataType::Timestamp,
            Class::Unknown | Class::Other(..) => return None,
        })
    }

    /// The digits of an exact number, before and after the point.
    pub(crate) fn digits(&self) -> Option<(u16, u16)> {
        Some(match self.class {
            Class::Decimal(precision, scale) => (precision - scale, scale),
            Class::Integer(8) => (3, 0),
            Class::Integer(16) => (5, 0),
            Class::Integer(32) => (10, 0),
            Class::Integer(_) => (19 + u16::from(self.variation != 0), 0),
            _ => return None,
        })
    }

    /// A type that holds the values of both.
    pub(crate) fn common(&self, other: &Self) -> Option<Self> {
        use Class::*;
        let nullable = self.nullable || other.nullable;
        let is_number = |it: &Self| it.digits().is_some() || matches!(it.class, Float(_));
        let class = match (&self.class, &other.class) {
            _ if self.is_like(other) => return Some(self.clone().null_if(nullable)),
            (Unknown, _) | (_, Unknown) => Unknown,
            (Integer(a), Integer(b)) if self.variation == 0 && other.variation == 0 => {
                Integer(*a.max(b))
            }
            _ if let (Some(a), Some(b)) = (self.digits(), other.digits()) => {
                Class::decimal(a.0.max(b.0), a.1.max(b.1))
            }
            _ if is_number(self) && is_number(other) => Float(64),
            (a, b) if a.is_text() && b.is_text() => String,
            (Binary, Binary) => Binary,
            (Time(a), Time(b)) => Time(*a.max(b)),
            (Timestamp(a), Timestamp(b)) => Timestamp(*a.max(b)),
            (Date, Timestamp(digits)) | (Timestamp(digits), Date) => Timestamp(*digits),
            _ => return None,
        };
        Some(class.required().null_if(nullable))
    }

    /// The digits before and after the point that an exact sum, product or remainder needs.
    pub(crate) fn exact_digits(op: ArithmeticOp, a: (u16, u16), b: (u16, u16)) -> (u16, u16) {
        match op {
            ArithmeticOp::Multiply => (a.0 + b.0 + 1, a.1 + b.1),
            ArithmeticOp::Remainder => (a.0.min(b.0), a.1.max(b.1)),
            _ => (a.0.max(b.0) + 1, a.1.max(b.1)),
        }
    }

    /// The type of a sum of these. DataFusion adds ten digits, and the specification all.
    pub(crate) fn summed(&self, by_datafusion: bool) -> Option<Self> {
        let class = match self.class {
            Class::Integer(_) => Class::Integer(64),
            Class::Float(_) => Class::Float(64),
            Class::Decimal(digits, scale) if by_datafusion => {
                Class::decimal(digits - scale + 10, scale)
            }
            Class::Decimal(_, scale) => Class::Decimal(DIGITS, scale),
            _ => return None,
        };
        Some(Self { class, variation: self.variation, nullable: true })
    }

    pub(crate) fn to_proto(&self) -> Option<proto::Type> {
        let mut kind = match self.class {
            Class::Unknown => return None,
            Class::Boolean => Kind::Bool(Default::default()),
            Class::Integer(8) => Kind::I8(Default::default()),
            Class::Integer(16) => Kind::I16(Default::default()),
            Class::Integer(32) => Kind::I32(Default::default()),
            Class::Integer(_) => Kind::I64(Default::default()),
            Class::Float(32) => Kind::Fp32(Default::default()),
            Class::Float(_) => Kind::Fp64(Default::default()),
            Class::Decimal(precision, scale) => {
                let (precision, scale) = (precision.into(), scale.into());
                Kind::Decimal(kinds::Decimal { precision, scale, ..Default::default() })
            }
            Class::String => Kind::String(Default::default()),
            Class::VarChar(length) => {
                Kind::Varchar(kinds::VarChar { length, ..Default::default() })
            }
            Class::FixedChar(length) => {
                Kind::FixedChar(kinds::FixedChar { length, ..Default::default() })
            }
            Class::Binary => Kind::Binary(Default::default()),
            Class::Date => Kind::Date(Default::default()),
            Class::Time(precision) => {
                Kind::PrecisionTime(kinds::PrecisionTime { precision, ..Default::default() })
            }
            Class::Timestamp(precision) => Kind::PrecisionTimestamp(kinds::PrecisionTimestamp {
                precision,
                ..Default::default()
            }),
            Class::Other(ref kind, _) => Kind::clone(kind),
        };
        set_header(&mut kind, self.nullable, Some(self.variation).filter(|it| *it != 0));
        Some(proto::Type { kind: Some(kind) })
    }

    /// The same, for a place that must state its type.
    pub(crate) fn stated(&self) -> Result<proto::Type> {
        self.to_proto()
            .ok_or_else(|| unsupported("a constant of a type that the plan never states"))
    }

    /// The names that the fields of its structs take in a list of names.
    pub(crate) fn inner_names(&self) -> usize {
        if let Class::Other(_, names) = self.class { names } else { 0 }
    }

    /// Its name in a function's signature.
    pub(crate) fn short_name(&self) -> String {
        String::from(match &self.class {
            Class::Boolean => "bool",
            Class::Integer(bits) => return format!("i{bits}"),
            Class::Float(bits) => return format!("fp{bits}"),
            Class::Decimal(..) => "dec",
            Class::String => "str",
            Class::VarChar(_) => "vchar",
            Class::FixedChar(_) => "fchar",
            Class::Binary => "vbin",
            Class::Date => "date",
            Class::Time(_) => "pt",
            Class::Timestamp(_) => "pts",
            Class::Other(kind, _) => match **kind {
                Kind::IntervalYear(_) => "iyear",
                Kind::IntervalDay(_) => "iday",
                Kind::PrecisionTimestampTz(_) => "ptstz",
                _ => "any",
            },
            Class::Unknown => "any",
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.data_type() {
            Some(data_type) => data_type.fmt(f),
            None => f.write_str(&self.short_name()),
        }
    }
}

/// The nullability and the variation, which nearly every kind has.
fn header(kind: &mut Kind) -> Option<(&mut i32, &mut u32)> {
    macro_rules! each {
        ($($variant:ident)*) => {
            match kind {
                $(Kind::$variant(it) => Some((&mut it.nullability, &mut it.type_variation_reference)),)*
                Kind::Func(_) | Kind::Unbound(_) | Kind::Alias(_) => None,
            }
        };
    }
    each!(Bool I8 I16 I32 I64 Fp32 Fp64 String Binary Date IntervalYear IntervalDay
        IntervalCompound Uuid FixedChar Varchar FixedBinary Decimal PrecisionTime
        PrecisionTimestamp PrecisionTimestampTz Struct List Map UserDefined)
}

fn set_header(kind: &mut Kind, nullable: bool, variation: Option<u32>) {
    if let Some((nullability, own)) = header(kind) {
        *nullability = if nullable { Nullability::Nullable } else { Nullability::Required }.into();
        *own = variation.unwrap_or(*own);
    }
}

/// Reads the types of one plan.
pub(crate) struct Types {
    /// Each is read once, so aliases that double one another cost nothing.
    aliases: HashMap<u32, Type>,
    variations: HashSet<u32>,
}

impl Types {
    pub(crate) fn new(plan: &proto::Plan) -> Result<Self> {
        let variations = plan.extensions.iter().filter_map(|it| match &it.mapping_type {
            Some(MappingType::ExtensionTypeVariation(own)) => Some(own.type_variation_anchor),
            _ => None,
        });
        let mut types = Self { aliases: HashMap::new(), variations: variations.collect() };
        for alias in &plan.type_aliases {
            let aliased = types.read(required(alias.r#type.as_ref(), "type")?)?;
            types.aliases.insert(alias.type_alias_anchor, aliased);
        }
        Ok(types)
    }

    pub(crate) fn read(&self, written: &proto::Type) -> Result<Type> {
        let is_nullable = |nullability| nullability != i32::from(Nullability::Required);
        let mut kind = required(written.kind.clone(), "the kind of a type")?;
        if let Kind::Alias(alias) = kind {
            let anchor = alias.type_alias_reference;
            let unknown = || invalid(format_args!("the type alias {anchor} is not declared yet"));
            let aliased = self.aliases.get(&anchor).ok_or_else(unknown)?;
            return Ok(aliased.clone().null_if(is_nullable(alias.nullability)));
        }
        let (&mut nullability, &mut variation) =
            header(&mut kind).ok_or_else(|| unsupported("a function type or an unbound type"))?;
        let nullable = is_nullable(nullability);
        let is_plain = |class: &Class| {
            let is_encoding =
                matches!(class, Class::Integer(_) | Class::String | Class::Binary | Class::Time(_));
            variation == 0 || (is_encoding && !self.variations.contains(&variation))
        };
        if let Some(class) = class_of(&kind).filter(is_plain) {
            return Ok(Type { class, variation, nullable });
        }
        let (parts, own): (Vec<&proto::Type>, _) = match &kind {
            Kind::Struct(fields) => (fields.types.iter().collect(), fields.types.len()),
            Kind::List(list) => (list.r#type.as_deref().into_iter().collect(), 0),
            Kind::Map(map) => (map.key.iter().chain(&map.value).map(|it| &**it).collect(), 0),
            _ => (Vec::new(), 0),
        };
        let inner = parts.into_iter().map(|part| Ok(self.read(part)?.inner_names()));
        let names = own + inner.sum::<Result<usize>>()?;
        at_most(names, limits::COLUMNS, "fields of a type")?;
        set_header(&mut kind, true, None);
        Ok(Class::Other(Arc::new(kind), names).required().null_if(nullable))
    }

    /// A type that a producer may have left out.
    pub(crate) fn optional(&self, written: Option<&proto::Type>) -> Result<Option<Type>> {
        written.filter(|it| it.kind.is_some()).map(|it| self.read(it)).transpose()
    }
}

fn class_of(kind: &Kind) -> Option<Class> {
    Some(match kind {
        Kind::Bool(_) => Class::Boolean,
        Kind::I8(_) => Class::Integer(8),
        Kind::I16(_) => Class::Integer(16),
        Kind::I32(_) => Class::Integer(32),
        Kind::I64(_) => Class::Integer(64),
        Kind::Fp32(_) => Class::Float(32),
        Kind::Fp64(_) => Class::Float(64),
        Kind::Decimal(it) => {
            Class::of(&DataType::decimal(it.precision.try_into().ok()?, it.scale.try_into().ok()?))?
        }
        Kind::String(_) => Class::String,
        Kind::Varchar(it) => Class::VarChar(it.length),
        Kind::FixedChar(it) => Class::FixedChar(it.length),
        Kind::Binary(_) => Class::Binary,
        Kind::Date(_) => Class::Date,
        Kind::PrecisionTime(it) if (0..=9).contains(&it.precision) => Class::Time(it.precision),
        Kind::PrecisionTimestamp(it) if (0..=9).contains(&it.precision) => {
            Class::Timestamp(it.precision)
        }
        _ => return None,
    })
}
