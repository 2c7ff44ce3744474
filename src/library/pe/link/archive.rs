//! Writes an `ar` archive with an index of symbols, and with no time or owner in it.

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: usize = 60;
const LONGEST_SHORT_NAME: usize = 15;

pub(super) struct ArchiveMember {
    pub bytes: Vec<u8>,
    /// What it defines.
    pub symbols: Vec<String>,
}

/// In an import library all members have the same `name`.
pub(super) fn write(name: &str, members: &[ArchiveMember]) -> Vec<u8> {
    // A long name stands in a member of its own, and the others refer to it by its offset there.
    let is_long = name.len() > LONGEST_SHORT_NAME;
    let mut body = if is_long { with_header("//", format!("{name}/\n").as_bytes()) } else { Vec::new() };
    let header_name = if is_long { "/0".to_owned() } else { format!("{name}/") };

    let mut symbols = Vec::new();
    for member in members {
        let offset = body.len();
        symbols.extend(member.symbols.iter().map(|name| IndexedSymbol { name, offset }));
        body.extend(with_header(&header_name, &member.bytes));
    }
    [MAGIC, &with_header("/", &index(&symbols)), &body].concat()
}

struct IndexedSymbol<'a> {
    name: &'a str,
    /// Of its member, from the end of the index.
    offset: usize,
}

/// The number of symbols, the offset of each one's member in the file, and their names. The numbers are big-endian.
fn index(symbols: &[IndexedSymbol<'_>]) -> Vec<u8> {
    let names: Vec<u8> = symbols.iter().flat_map(|symbol| symbol.name.bytes().chain([0])).collect();
    let length = 4 + 4 * symbols.len() + names.len();
    let end_of_index = MAGIC.len() + HEADER_SIZE + length.next_multiple_of(2);

    let mut index = (symbols.len() as u32).to_be_bytes().to_vec();
    for symbol in symbols {
        index.extend(((end_of_index + symbol.offset) as u32).to_be_bytes());
    }
    index.extend(names);
    index
}

fn with_header(name: &str, contents: &[u8]) -> Vec<u8> {
    let header = format!(
        "{name:<16}{time:<12}{owner:<6}{group:<6}{mode:<8}{size:<10}`\n",
        time = 0,
        owner = 0,
        group = 0,
        mode = 644,
        size = contents.len(),
    );
    let padding: &[u8] = if contents.len().is_multiple_of(2) { b"" } else { b"\n" };
    [header.as_bytes(), contents, padding].concat()
}
