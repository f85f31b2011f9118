//! One element of a job, and the values that listings show of it.

use std::cell::LazyCell;
use std::ffi::OsStr;
use std::iter;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use muster_messages::{ElementView, JobState, JobView, Usage};
use muster_model::SizeUnit;
use nix::unistd::{User, getuid};

use crate::commands::report::Failure;
use crate::commands::site::Site;

/// All that shapes a value, besides the job. What is slow to find is found only when shown.
pub struct Style {
    /// Milliseconds since 1970.
    pub now: i64,
    pub zone: LazyCell<TimeZone>,
    /// The caller's name and home directory.
    pub caller: LazyCell<Option<(String, PathBuf)>>,
    pub short_host_list: bool,
    pub id_width: usize,
    pub size_unit: Option<SizeUnit>,
}

impl Style {
    pub fn of(site: &Site) -> Result<Self, Failure> {
        Ok(Self {
            now: Timestamp::now().as_millisecond(),
            zone: LazyCell::new(TimeZone::system),
            caller: LazyCell::new(|| User::from_uid(getuid()).ok()?.map(|me| (me.name, me.dir))),
            short_host_list: site.flag("LSB_SHORT_HOSTLIST"),
            // From LSF's usual width to that of the largest ID.
            id_width: site.number("LSB_JOBID_DISP_LENGTH")?.unwrap_or(0).clamp(7, 20),
            size_unit: site.size_unit(),
        })
    }

    fn time(&self, milliseconds: i64) -> Option<String> {
        let time = self.zone.to_datetime(Timestamp::from_millisecond(milliseconds).ok()?);
        Some(time.strftime("%b %e %H:%M").to_string())
    }
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub job: &'a JobView,
    pub element: &'a ElementView,
    pub style: &'a Style,
}

impl Row<'_> {
    pub fn state(&self) -> &'static str {
        match self.element.state() {
            JobState::Pend => "PEND",
            JobState::Psusp => "PSUSP",
            JobState::Run => "RUN",
            JobState::Ssusp => "SSUSP",
            JobState::Ususp => "USUSP",
            JobState::Zombi => "ZOMBI",
            JobState::Done => "DONE",
            JobState::Exit => "EXIT",
            JobState::Unkwn | JobState::Unspecified => "UNKWN",
        }
    }

    pub fn name(&self) -> String {
        let name = self.job.name.as_ref().unwrap_or(&self.job.command).to_str_lossy();
        match self.element.index {
            0 => name.into_owned(),
            index => format!("{name}[{index}]"),
        }
    }

    /// A name for each slot or, in the short form, `4*host` for each host.
    pub fn hosts(&self) -> Vec<String> {
        let mut names = Vec::new();
        for share in &self.element.hosts {
            match share.slots {
                slots @ 2.. if self.style.short_host_list => {
                    names.push(format!("{slots}*{}", share.host));
                }
                slots => names.extend(iter::repeat_n(share.host.clone(), slots as usize)),
            }
        }
        names
    }

    pub fn first_host(&self) -> Option<&str> {
        self.element.hosts.first().map(|share| share.host.as_str())
    }

    pub fn slots(&self) -> u64 {
        self.element.hosts.iter().map(|share| u64::from(share.slots)).sum()
    }

    pub fn pending_reasons(&self) -> impl Iterator<Item = String> {
        self.element.pending_reasons.iter().map(|reason| match reason.hosts {
            0 => format!("{};", reason.text),
            1 => format!("{}: 1 host;", reason.text),
            hosts => format!("{}: {hosts} hosts;", reason.text),
        })
    }

    pub fn suspending_reason(&self) -> Option<&str> {
        Some(self.element.suspending_reason.as_str()).filter(|reason| !reason.is_empty())
    }

    /// LSF writes the owner's home as `$HOME`. Only the caller's is known here.
    pub fn submit_directory(&self) -> Option<String> {
        let directory = Path::new(OsStr::from_bytes(&self.job.files.as_ref()?.submit_directory));
        let owner = self.style.caller.as_ref().filter(|(name, _)| *name == self.job.user);
        Some(match owner.and_then(|(_, home)| directory.strip_prefix(home).ok()) {
            Some(rest) if rest.as_os_str().is_empty() => "$HOME".into(),
            Some(rest) => format!("$HOME/{}", rest.display()),
            None => directory.display().to_string(),
        })
    }

    pub fn submit_time(&self) -> Option<String> {
        self.style.time(self.job.submit_time)
    }

    pub fn start_time(&self) -> Option<String> {
        self.style.time(self.element.start_time?)
    }

    /// When it ended or, marked `L`, when its run limit will end it.
    pub fn finish_time(&self) -> Option<String> {
        if let Some(time) = self.element.finish_time {
            return self.style.time(time);
        }
        let limit = i64::try_from(self.job.run_limit_seconds?).ok()?.saturating_mul(1000);
        let end = self.element.start_time?.saturating_add(limit);
        Some(self.style.time(end.saturating_add_unsigned(self.element.paused_milliseconds))? + " L")
    }

    pub fn pending_seconds(&self) -> i64 {
        let end = self.element.start_time.or(self.element.finish_time).unwrap_or(self.style.now);
        end.saturating_sub(self.job.submit_time).max(0) / 1000
    }

    pub fn run_seconds(&self) -> u64 {
        self.element.usage.map_or(0, |usage| usage.run_milliseconds / 1000)
    }

    pub fn time_left(&self) -> Option<String> {
        let running = self.element.start_time.is_some() && self.element.finish_time.is_none();
        let limit = self.job.run_limit_seconds.filter(|_| running)?;
        let minutes = limit.saturating_sub(self.run_seconds()) / 60;
        Some(format!("{}:{} L", minutes / 60, minutes % 60))
    }

    pub fn percent_complete(&self) -> Option<String> {
        self.element.start_time?;
        let limit = self.job.run_limit_seconds.filter(|&limit| limit > 0)?;
        Some(format!("{:.2}% L", 100.0 * self.run_seconds().min(limit) as f64 / limit as f64))
    }

    pub fn run_limit(&self) -> Option<String> {
        let minutes = self.job.run_limit_seconds? as f64 / 60.0;
        Some(format!("{minutes:.1}/{}", self.first_host().unwrap_or(&self.job.from_host)))
    }

    /// CPU time and memory are known only once a process has exited.
    pub fn final_usage(&self) -> Option<Usage> {
        self.element.exit_code.and(self.element.usage)
    }
}
