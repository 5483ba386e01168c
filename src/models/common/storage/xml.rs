//! Reading storage in XML, whose structure the tree of elements follows.

use quick_xml::Reader;
use quick_xml::events::Event;

use super::Document;
use crate::types::Result;

pub fn read(document: &mut Document) -> Result<()> {
    let source = document.source;
    let mut reader = Reader::from_str(source);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().trim_text_start = true;
    let mut open = Vec::new();
    loop {
        let event = reader.read_event().map_err(|fault| {
            document.error(reader.error_position() as usize, format!("broken XML: {fault}"))
        })?;
        match event {
            Event::Start(tag) => {
                // A name borrowed from the tag would not outlive it, so borrow from the source.
                let offset = tag.as_ptr().addr() - source.as_ptr().addr();
                let name = &source[offset..][..tag.name().as_ref().len()];
                open.push(document.start(name.into(), offset, open.len())?);
            }
            Event::End(_) => {
                if let Some(index) = open.pop() {
                    document.end(index);
                }
                if open.is_empty() {
                    return Ok(());
                }
            }
            Event::Text(text) => {
                if let Some(&index) = open.last() {
                    document.entries[index].append(text.into_inner());
                }
            }
            Event::Eof => return Err(document.error(source.len(), "the XML ends early")),
            _ => {}
        }
    }
}
