//! Where each field of a class begins.
//!
//! libclang looks at every field each time that it is asked for one offset, which is quadratic. So it is asked only
//! where the field before does not settle the answer.

use crate::tools::libclang::{Cursor, Kind, Type};

/// A field's room, in bits.
#[derive(Clone, Copy)]
struct FieldRoom {
    /// That of its type, also for a bit-field.
    size: u64,
    alignment: u64,
    width: Option<u64>,
}

impl FieldRoom {
    /// `None` where an attribute may move or shrink the field, or the next one.
    fn of(field: Cursor<'_>) -> Option<Self> {
        let ty = field.ty().filter(|_| !field.has_attributes())?;
        let width = field.bit_width().map(u64::from);
        let room = Self { size: ty.size()? * 8, alignment: ty.alignment()?.max(1) * 8, width };
        (width != Some(0) && room.size > 0).then_some(room)
    }

    /// Where it begins, after a field that ends at `end`. `may_be_packed` says that padding may be left out.
    fn start_after(self, previous: Self, end: u64, may_be_packed: bool) -> Option<u64> {
        let aligned = end.next_multiple_of(self.alignment);
        match (previous.width, self.width) {
            (None, None) if aligned == end || !may_be_packed => Some(aligned),
            (Some(_), Some(width)) if previous.size == self.size && self.size == self.alignment && !may_be_packed => {
                Some(if end % self.size + width <= self.size { end } else { aligned })
            }
            _ => None,
        }
    }
}

/// Each field of `record` that has an offset, with that offset in bits.
pub(super) fn of_fields<'u>(record: Type<'u>) -> Vec<(Cursor<'u>, u64)> {
    let Some(class) = record.declaration() else { return Vec::new() };
    if class.kind() == Kind::Union {
        return record.fields().into_iter().map(|field| (field, 0)).collect();
    }
    // `#pragma pack` is an attribute too. An empty base may push a field of its own type aside.
    let may_be_packed = class.has_attributes();
    let is_plain = |field: Cursor<'_>| field.ty().is_some_and(|ty| ty.size() != Some(1) || ty.declaration().is_none());
    let mut offsets = Vec::new();
    let mut last: Option<(FieldRoom, u64)> = None;
    for field in record.fields() {
        let room = FieldRoom::of(field).filter(|_| is_plain(field));
        let settled = room.zip(last).and_then(|(room, (previous, end))| room.start_after(previous, end, may_be_packed));
        let offset = settled.or_else(|| field.bit_offset());
        last = room.zip(offset).map(|(room, offset)| (room, offset + room.width.unwrap_or(room.size)));
        offsets.extend(offset.map(|offset| (field, offset)));
    }
    // A slip would move all that follows, so the last field proves the rest.
    if offsets.last().is_some_and(|(field, offset)| field.bit_offset() != Some(*offset)) {
        return record.fields().into_iter().filter_map(|field| Some((field, field.bit_offset()?))).collect();
    }
    offsets
}
