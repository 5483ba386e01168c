//! The properties of XMP that a copy may keep.

use quick_xml::escape::{escape, unescape};
use quick_xml::events::Event;
use quick_xml::name::{LocalName, ResolveResult};
use quick_xml::{NsReader, XmlVersion};

use super::MetadataKind::{self, Camera, Date, Place, Rights};

/// The names of the allowed properties of each kind, separated by spaces. Those of no kind describe
/// the projection of a panorama.
const ALLOWED: [(Option<MetadataKind>, &str); 5] = [
    (
        Some(Rights),
        "dc:creator dc:rights photoshop:Credit xmpRights:Marked xmpRights:UsageTerms \
         xmpRights:WebStatement",
    ),
    (Some(Date), "exif:DateTimeOriginal photoshop:DateCreated xmp:CreateDate"),
    (Some(Camera), "tiff:Make tiff:Model aux:Lens exif:ExposureTime exif:FNumber exif:FocalLength"),
    (
        Some(Place),
        "exif:GPSLatitude exif:GPSLongitude exif:GPSAltitude exif:GPSAltitudeRef \
         Iptc4xmpCore:Location photoshop:City photoshop:State photoshop:Country",
    ),
    (
        None,
        "GPano:ProjectionType GPano:UsePanoramaViewer GPano:FullPanoWidthPixels \
         GPano:FullPanoHeightPixels GPano:CroppedAreaImageWidthPixels \
         GPano:CroppedAreaImageHeightPixels GPano:CroppedAreaLeftPixels GPano:CroppedAreaTopPixels \
         GPano:PoseHeadingDegrees GPano:PosePitchDegrees GPano:PoseRollDegrees \
         GPano:InitialViewHeadingDegrees GPano:InitialViewPitchDegrees \
         GPano:InitialViewRollDegrees GPano:InitialHorizontalFOVDegrees",
    ),
];
/// A projection is kept without being asked for, so its values may be only numbers or these words.
const PROJECTION_WORDS: [&str; 4] = ["cylindrical", "equirectangular", "false", "true"];
/// The conventional prefix of each namespace. A file may use any other.
const NAMESPACES: [(&str, &str); 10] = [
    ("aux", "http://ns.adobe.com/exif/1.0/aux/"),
    ("dc", "http://purl.org/dc/elements/1.1/"),
    ("exif", "http://ns.adobe.com/exif/1.0/"),
    ("GPano", "http://ns.google.com/photos/1.0/panorama/"),
    ("Iptc4xmpCore", "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/"),
    ("photoshop", "http://ns.adobe.com/photoshop/1.0/"),
    ("rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("tiff", "http://ns.adobe.com/tiff/1.0/"),
    ("xmp", "http://ns.adobe.com/xap/1.0/"),
    ("xmpRights", "http://ns.adobe.com/xap/1.0/rights/"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    /// The kind of metadata, or `None` for a part of the projection.
    pub kind: Option<MetadataKind>,
    pub name: &'static str,
    /// The values, of which there is at least one.
    values: Vec<String>,
}

impl Property {
    /// Returns `None` unless the property is allowed and has a value.
    pub fn new(name: &str, values: Vec<String>) -> Option<Self> {
        let (kind, name) = ALLOWED.iter().find_map(|&(kind, names)| {
            Some((kind, names.split(' ').find(|&allowed| allowed == name)?))
        })?;
        let is_plain = |value: &str| {
            value.parse::<f64>().is_ok() || PROJECTION_WORDS.contains(&&*value.to_lowercase())
        };
        // XML cannot hold most control characters, so only tabs and newlines are kept.
        let is_refused = |letter: char| letter < ' ' && !matches!(letter, '\t' | '\n');
        let values = values.iter().map(|value| value.replace(is_refused, "").trim().to_owned());
        let values: Vec<_> = values
            .filter(|value| !value.is_empty() && (kind.is_some() || is_plain(value)))
            .collect();
        (!values.is_empty()).then_some(Self { kind, name, values })
    }
}

/// Reads the allowed properties of the picture itself, up to any error in the `packet`. Properties
/// within another property are ignored, since they describe something else, such as a photo that
/// was pasted in.
pub fn read(packet: &str) -> Vec<Property> {
    let (mut reader, mut properties) = (NsReader::from_str(packet), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    // `path` has the names of the open elements, from `rdf:RDF` down.
    let (mut path, mut values) = (Vec::<String>::new(), Vec::<String>::new());
    while let Ok(event) = reader.read_event() {
        let text = match event {
            Event::Start(element) => {
                let name = conventional_name(reader.resolver().resolve_element(element.name()));
                if path.is_empty() && name != "rdf:RDF" {
                    continue;
                }
                path.push(name);
                if holds_value(&path) {
                    values.push(String::new());
                } else if path.len() == 2 {
                    let mut attributes = element.attributes();
                    properties.extend(attributes.with_checks(false).flatten().filter_map(
                        |attribute| {
                            let name = conventional_name(
                                reader.resolver().resolve_attribute(attribute.key),
                            );
                            let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
                            Property::new(&name, vec![value.into_owned()])
                        },
                    ));
                }
                continue;
            }
            Event::End(_) => {
                if let Some(name) = path.pop().filter(|_| path.len() == 2) {
                    properties.extend(Property::new(&name, std::mem::take(&mut values)));
                }
                continue;
            }
            Event::Text(text) => text.to_string(),
            Event::CData(text) => text.to_string(),
            Event::GeneralRef(name) => {
                unescape(&format!("&{};", &*name)).unwrap_or_default().into()
            }
            Event::Eof => break,
            _ => continue,
        };
        if let Some(value) = values.last_mut().filter(|_| holds_value(&path)) {
            *value += &text;
        }
    }
    properties
}

/// Whether the innermost element is a property, or an item of a property's list.
fn holds_value(path: &[String]) -> bool {
    path.len() == 3 || matches!(path, [_, _, _, _, item] if item == "rdf:li")
}

/// A name with the conventional prefix of its namespace, or with an empty one if that is unknown.
fn conventional_name((namespace, local): (ResolveResult, LocalName)) -> String {
    let is_bound_to = |uri| matches!(&namespace, ResolveResult::Bound(bound) if bound.0 == uri);
    let prefix =
        NAMESPACES.iter().find(|&&(_, uri)| is_bound_to(uri)).map_or("", |&(prefix, _)| prefix);
    format!("{prefix}:{}", local.into_inner())
}

pub fn packet(properties: &[Property]) -> String {
    let elements = properties.iter().map(|Property { name, values, .. }| {
        let first = escape(&values[0]);
        let content = match *name {
            "dc:creator" => {
                let items =
                    values.iter().map(|value| format!("<rdf:li>{}</rdf:li>", escape(value)));
                format!("<rdf:Seq>{}</rdf:Seq>", items.collect::<String>())
            }
            "dc:rights" | "xmpRights:UsageTerms" => {
                format!(r#"<rdf:Alt><rdf:li xml:lang="x-default">{first}</rdf:li></rdf:Alt>"#)
            }
            _ => first.into_owned(),
        };
        format!("<{name}>{content}</{name}>\n")
    });
    let elements: String = elements.collect();
    let namespaces: String = NAMESPACES
        .iter()
        .filter(|(prefix, _)| *prefix == "rdf" || elements.contains(&format!("<{prefix}:")))
        .map(|(prefix, uri)| format!(r#" xmlns:{prefix}="{uri}""#))
        .collect();
    format!(
        "<?xpacket begin=\"\u{FEFF}\" id=\"W5M0MpCehiHzreSzNTczkc9d\"?>\n\
         <x:xmpmeta xmlns:x=\"adobe:ns:meta/\"><rdf:RDF{namespaces}>\n\
         <rdf:Description rdf:about=\"\">\n{elements}</rdf:Description>\n\
         </rdf:RDF></x:xmpmeta>\n<?xpacket end=\"w\"?>"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_pictures_own_allowed_properties_are_read_and_they_survive_writing() {
        let found = read(
            r#"<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
                 xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:dc="urn:other"
                 xmlns:p="http://ns.google.com/photos/1.0/panorama/">
               <r:Description p:PosePitchDegrees="1.5" p:ProjectionType="secret" dc:rights="secret">
                 <dc:pantry><r:Description d:rights="secret"><d:rights>secret</d:rights></r:Description></dc:pantry>
                 <d:title>secret</d:title>
                 <d:creator><r:Seq> <r:li>A &amp; B</r:li> <r:li>&#x3C;Zo&#235;&gt;</r:li> </r:Seq></d:creator>
               </r:Description></r:RDF>"#,
        );
        let values: Vec<_> =
            found.iter().map(|property| (property.name, property.values.join("|"))).collect();
        let expected = [("GPano:PosePitchDegrees", "1.5"), ("dc:creator", "A & B|<Zoë>")];
        assert_eq!(values, expected.map(|(name, value)| (name, value.to_owned())));
        assert_eq!(read(&packet(&found)), found);
    }
}
