//! The point by which the user chooses a face.

use std::fmt;
use std::str::FromStr;

use crate::types::{Error, Result};

/// A point on a face, by which a person chooses it. As text it is `X,Y` or `X,Y@SECONDS`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spot {
    /// The point's column, in the same pixels as a record's boxes.
    pub x: u32,
    /// The point's row.
    pub y: u32,
    /// The time at which the face is there, counted from the start of a video. It is 0 for a photo.
    pub seconds: f64,
}

impl Spot {
    /// Makes a spot, dropping any fraction of a pixel. Fails if a number is negative or not finite.
    pub fn new(x: f64, y: f64, seconds: f64) -> Result<Self> {
        match [x, y, seconds].iter().all(|number| (0.0..f64::INFINITY).contains(number)) {
            true => Ok(Self { x: x as u32, y: y as u32, seconds }),
            false => Err(Error::Settings("a point's numbers must be 0 or more".to_owned())),
        }
    }
}

impl FromStr for Spot {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (point, seconds) = text.split_once('@').unwrap_or((text, "0"));
        let (x, y) = point.split_once(',').unwrap_or_default();
        match [x, y, seconds].map(|number| number.trim().parse()) {
            [Ok(x), Ok(y), Ok(seconds)] => Self::new(x, y, seconds),
            _ => {
                Err(Error::Settings("expected X,Y or X,Y@SECONDS, such as 640,210@3.5".to_owned()))
            }
        }
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{}", self.x, self.y)?;
        if self.seconds > 0.0 { write!(f, "@{}", self.seconds) } else { Ok(()) }
    }
}
