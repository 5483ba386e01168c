//! What ffmpeg's log tells while it runs: the time of each frame, and any fault.

use std::mem::take;

/// Filters that print each frame's time, in microseconds, to the log. Only a frame with metadata
/// is printed, so they first give it some.
pub const PRINT_TIMES: &str = "settb=AVTB,metadata=mode=add:key=k:value=v,\
                           metadata=mode=print:key=k:direct=1:file='pipe\\:2'";

/// Reads the log of a run that has [`PRINT_TIMES`].
#[derive(Default)]
pub struct FrameLog {
    /// The first sign of damage.
    pub complaint: Option<String>,
    /// The start of a message that a frame's time has broken into.
    message: String,
    /// A bare stream's can be below 0.
    first_time: Option<i64>,
}

impl FrameLog {
    /// The next frame's time in microseconds, if it has one. Takes only the `lines` up to it.
    pub fn next_time(&mut self, mut lines: impl Iterator<Item = String>) -> Option<i64> {
        let time: i64 = lines.find_map(|line| self.read(&line))?.trim().parse().ok()?;
        time.checked_sub(0.min(*self.first_time.get_or_insert(time)))
    }

    /// Notes any complaint in `line`, and returns any time that it prints.
    pub fn read(&mut self, line: &str) -> Option<String> {
        // Another of ffmpeg's threads may have begun a message on the same line.
        let printed = line.rfind("frame:").filter(|_| line.contains(" pts_time:"));
        let printed = printed.or(line.strip_suffix("k=v").map(str::len));
        self.message += &line[..printed.unwrap_or(line.len())];
        if printed.is_none()
            && let Some(complaint) = complaint(&take(&mut self.message))
        {
            self.complaint.get_or_insert_with(|| complaint.to_owned());
        }
        Some(line.split_once(" pts_time:")?.0.rsplit_once(" pts:")?.1.to_owned())
    }
}

/// The text of a line of the log, if it tells of a fault.
pub fn complaint(line: &str) -> Option<&str> {
    let after = |level| line.split_once(level).map(|(_, text)| text.trim());
    let corruption = || after("[warning]").filter(|text| text.contains("corrupt"));
    after("[error]")
        .or_else(|| after("[fatal]"))
        .or_else(corruption)
        // At a variable rate, it says this of our own output, and carries on.
        .filter(|text| !text.contains("dts to muxer"))
}
