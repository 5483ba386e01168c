//! The help text that belongs to no option, the shell completions, and the manual page.

use std::path::Path;

use clap::Command;
use clap::error::{ContextKind, ContextValue};
use clap_complete::Shell;

use crate::console::printable;
use crate::input::looks_like_image;
use crate::run::builtin_names;

pub const OVERVIEW: &str = "\
Examples:
  haarscan detect photo.jpg                       Print the faces as JSON
  haarscan detect photos --annotate out           Outline them, in a whole tree
  haarscan blur photos -o public                  Hide them, in photos and videos
  haarscan blur photos -o public --review         Check and correct them first, in a browser
  haarscan crop photos -o portraits               Cut each one out, at one size
  haarscan train labels.jsonl -o plates.xml       Make a cascade for an object of your own
  haarscan detect --help                          See every option";

pub const DETECT_BRIEF: &str = "\
Examples:
  haarscan detect photo.jpg
  haarscan detect photos --annotate out

--help gives the exit statuses and more examples.";

pub const DETECT: &str = "\
Exit status:
  0    Every input was searched, with or without a detection, and every output written
  1    Work was left undone: an input or an output failed, or every file was passed over
  2    Nothing could start: the options, a cascade, the device or the file of results
  130  Interrupted

Examples:
  haarscan detect photo.jpg --annotate faces.jpg
  haarscan detect photos -l
  haarscan detect photos -c frontalface_alt2 -c eye -f csv
  haarscan detect set/images -c yunet --label face --yolo set/labels
  haarscan detect photos -o faces.jsonl --resume
  haarscan detect clip.mov -o frames.jsonl";

pub const BLUR_BRIEF: &str = "\
No detector finds every face, so look before you publish: haarscan blur photos -o public --review";

pub const BLUR: &str = "\
No detector finds every face, so look at the copies before you publish them.

Examples:
  haarscan blur photos -o public
  haarscan blur clip.mov -o clip.mp4 --style pixelate
  haarscan blur photos -o public --review";

pub const REVIEW: &str = "\
The first line of standard output is the page's address. Each edit is saved at once.

Examples:
  haarscan review faces.jsonl            Then: haarscan blur photos -o public --boxes faces.jsonl
  haarscan review labels.jsonl photos    Label photos that have no records yet";

pub const CROP: &str = "\
Examples:
  haarscan crop photos -o portraits
  haarscan crop staff -o badges --largest --size 350x450 --align";

pub const TRAIN: &str = "\
Box every object in each photo, since the rest is taken for background. A fifth of the photos are
held back to measure the cascade. Ctrl-C saves the stages so far.

Examples:
  haarscan review labels.jsonl photos           Draw the boxes
  haarscan train labels.jsonl -o plates.xml
  haarscan train coco.json --label cat --images photos -o cats.xml
  haarscan train cut-outs --backgrounds scenes -o logo.xml";

pub const EVALUATE: &str = "\
The photos are searched once. Each row is what `detect` finds with that threshold.

Examples:
  haarscan evaluate labels.jsonl -c plates.xml
  haarscan evaluate coco.json -c yunet --iou 0.3 --json
  haarscan evaluate labels.jsonl --records found.jsonl";

pub const CONVERT: &str = "\
Examples:
  haarscan convert frontalface_alt face.nvbin
  haarscan convert face.nvbin face.xml";

pub const BENCH: &str = "\
Examples:
  haarscan bench photos
  haarscan bench photos -c lbp_frontalface --device cpu -j 1 --json";

/// Adds a tip to clap's `error` if the user typed an input in place of the subcommand.
pub fn suggest_detect(mut error: clap::Error) -> clap::Error {
    if let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand)
        && (Path::new(word).exists() || looks_like_image(Path::new(word)) || word == "-")
    {
        let tip = format!("to search it, say `haarscan detect {}`", printable(word));
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// The completion script for `shell`.
///
/// `--cascade` takes a built-in name or a file, but `clap_complete` can offer only one of the two.
/// So it is given the names, and the script is then edited to offer files too.
pub fn completions(command: Command, shell: Shell) -> String {
    let names: Vec<_> = builtin_names().collect();
    let mut command = command.mut_subcommands(|subcommand| {
        subcommand.mut_args(|arg| match arg.get_long() {
            Some("cascade") => arg.value_parser(names.clone()),
            _ => arg,
        })
    });
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    let (script, names) = (String::from_utf8_lossy(&script), names.join(" "));
    let (only_names, with_files) = match shell {
        Shell::Bash => (format!("-W \"{names}\""), format!("-f -W \"{names}\"")),
        Shell::Zsh => (format!(":({names})"), format!(":{{compadd {names}; _files}}")),
        Shell::Fish => ("repeatable' -r -f -a".to_owned(), "repeatable' -r -F -a".to_owned()),
        _ => return script.into_owned(),
    };
    script.replace(&only_names, &with_files)
}

/// The manual page. It covers all subcommands, since `cargo install` has nowhere to put a page for
/// each.
pub fn manual(command: Command) -> String {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let section = |title: &str, command: &Command| {
        let help = command.clone().term_width(72).render_long_help().to_string();
        // `\&` keeps roff from reading a line as a request.
        let body = help.replace('\\', "\\e").replace('-', "\\-").replace('\n', "\n\\&");
        format!(".SH \"{}\"\n.nf\n{body}\n.fi\n", title.to_uppercase())
    };
    let (version, about) = (env!("CARGO_PKG_VERSION"), command.get_about().unwrap_or_default());
    let mut page =
        format!(".TH HAARSCAN 1 \"\" \"haarscan {version}\"\n.SH NAME\nhaarscan \\- {about}\n");
    page += &section("synopsis", &command);
    for subcommand in command.get_subcommands() {
        page += &section(&format!("haarscan {}", subcommand.get_name()), subcommand);
    }
    page
}
