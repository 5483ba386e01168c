//! What a video says about how its frames are to be shown.

use serde_json::Value;

use crate::media::{Cicp, Metadata};

/// The limit on a pixel's aspect ratio. No real video exceeds it, and a stretched picture must not
/// grow without bound.
const MAX_PIXEL_ASPECT: f64 = 4.0;

/// How to show the frames. Shapes are those of the upright frames, not the stored ones.
#[derive(Clone, Debug)]
pub struct Presentation {
    /// H.273's matrix, primaries and transfer, by ffmpeg's names.
    pub colour_tags: [String; 3],
    /// A pixel's width and height, in proportion. A width of 0 stands for an unknown shape.
    pub aspect: (u32, u32),
    /// The clockwise quarter turns from the stored frames to the upright ones.
    pub quarter_turns: u32,
    /// For interlaced frames, `tff` or `bff`: whether the top field or the bottom one comes first.
    pub field_order: Option<&'static str>,
    /// Times are multiples of this fraction of a second.
    pub time_base: (u32, u32),
    /// The seconds from one frame to the next, at the nominal rate.
    pub period: f64,
    /// What ffprobe reports about a projection, stereo, and HDR's light levels.
    pub side_data: Vec<Value>,
}

impl Default for Presentation {
    /// What ffmpeg assumes of a video that says nothing.
    fn default() -> Self {
        Self {
            colour_tags: ["unknown"; 3].map(Into::into),
            aspect: (0, 1),
            quarter_turns: 0,
            field_order: None,
            time_base: (1, 25),
            period: Self::DEFAULT_PERIOD,
            side_data: Vec::new(),
        }
    }
}

impl Presentation {
    /// The seconds that ffmpeg assumes a frame to last if its video, like MJPEG, states no rate.
    pub const DEFAULT_PERIOD: f64 = 0.04;

    pub fn cicp(&self) -> Cicp {
        Cicp::from_names(&self.colour_tags[1], &self.colour_tags[2])
    }

    /// The metadata that each frame has as a picture.
    pub fn metadata(&self) -> Metadata {
        let aspect = f64::from(self.aspect.0) / f64::from(self.aspect.1);
        let is_stretched = aspect > 0.0 && (aspect - 1.0).abs() > 0.01;
        let pixel_aspect =
            is_stretched.then(|| aspect.clamp(1.0 / MAX_PIXEL_ASPECT, MAX_PIXEL_ASPECT));
        Metadata { pixel_aspect, ..Metadata::default() }
    }

    /// The side data of this type, as ffprobe names it.
    pub fn side_data(&self, kind: &str) -> Option<&Value> {
        self.side_data.iter().find(|data| data["side_data_type"] == kind)
    }

    /// The side data of a 360° or 180° video. Phones also state a projection for a flat one.
    pub fn sphere(&self) -> Option<&Value> {
        self.side_data("Spherical Mapping").filter(|sphere| sphere["projection"] != "rectilinear")
    }
}
