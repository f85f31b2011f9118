//! The forms of a listing, and which one the options choose.

use bstr::{BString, ByteSlice};

use super::fields::{FIELDS, Source};
use super::reasons::Reasons;
use super::table::Table;
use crate::commands::format::Columns;
use crate::commands::listing::long::Layout;
use crate::commands::options::Options;
use crate::commands::report::Failure;
use crate::commands::views::check_apart;

/// The options that have their own columns, and so override `-o`.
const FIXED_FORMS: [&str; 6] = ["l", "UF", "w", "W", "A", "sum"];

pub enum Form {
    Table(Table, Reasons),
    Columns(Columns<Source>, Reasons),
    Json(Columns<Source>),
    Long(Layout, Reasons),
    Arrays { is_wide: bool },
    Slots,
}

impl Form {
    pub fn choose(options: &Options, default_format: Option<BString>) -> Result<Self, Failure> {
        let format = options.last("o").or(default_format.as_ref().map(|format| format.as_bstr()));
        let columns = format.map(|format| Columns::parse(&format.to_str_lossy(), FIELDS));
        if options.has("json") {
            check_apart(options, "json", &["noheader", "l", "UF", "W", "A", "sum"])?;
            return columns.ok_or(Failure::Usage("-json needs -o".into()))?.map(Self::Json);
        }
        check_apart(options, "sum", &["l", "UF", "W", "A"])?;
        check_apart(options, "A", &["l", "UF", "W"])?;
        let reasons = Reasons::of(options);
        Ok(match (Layout::of(options), columns) {
            (Some(layout), _) => Self::Long(layout, reasons),
            (_, Some(columns)) if options.last_of(&FIXED_FORMS).is_none() => {
                // Scripts read the rows of `-o`, but a site's default must not hide why a job waits.
                Self::Columns(columns?, if options.has("o") { Reasons::default() } else { reasons })
            }
            _ if options.has("sum") => Self::Slots,
            _ if options.has("A") => Self::Arrays { is_wide: options.has("w") },
            _ if options.has("fwd") => Self::Table(Table::Forwarded, reasons),
            _ if options.has("W") => Self::Table(Table::Usage, reasons),
            _ if options.has("w") => Self::Table(Table::Wide, reasons),
            _ => Self::Table(Table::Narrow, reasons),
        })
    }

    pub fn needs_reasons(&self) -> bool {
        self.needs_details()
            || self.has_column(|source| matches!(source, Source::Reason(_)))
            || matches!(self, Self::Table(_, it) | Self::Columns(_, it) if it.pending.is_some())
    }

    /// Details cost the leader time, and clients poll often.
    pub fn needs_details(&self) -> bool {
        matches!(self, Self::Long(..))
            || self.has_column(|source| matches!(source, Source::Detail(_)))
    }

    fn has_column(&self, is_meant: impl Fn(&Source) -> bool) -> bool {
        let (Self::Columns(columns, _) | Self::Json(columns)) = self else { return false };
        columns.columns.iter().any(|it| is_meant(&it.field.source))
    }
}
