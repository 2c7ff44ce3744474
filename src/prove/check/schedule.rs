//! Runs the jobs side by side, each as soon as what it needs is there, and tells how they are doing.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use super::jobs::Job;
use super::task::Done;
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;
use crate::format::Step;

/// How often a line says which jobs are still at work.
const HEARTBEAT: Duration = Duration::from_secs(30);

/// Does the job at an index. If a job that it needs did not pass, it is told why.
type RunJob<'a> = &'a (dyn Fn(usize, Option<String>) -> Result<Done> + Sync);

/// Runs `write_archive` on this thread. Another runs `prepare` and then the jobs, at most `slots` at once.
/// Gives the results in the order of the jobs. A job that was cancelled before it started has none.
pub(super) fn run<T>(
    jobs: &[Job<'_>],
    slots: usize,
    progress: &dyn Progress,
    prepare: impl FnOnce() -> Result<()> + Send,
    run_job: RunJob<'_>,
    write_archive: impl FnOnce() -> Result<T>,
) -> Result<(T, Vec<Done>)> {
    let (sender, events) = mpsc::channel();
    let schedule = Schedule {
        jobs,
        states: jobs.iter().map(|_| State::Waiting).collect(),
        slots,
        is_writing: true,
        untold: Vec::new(),
        error: None,
        run_job,
        progress,
        sender: sender.clone(),
    };
    thread::scope(|scope| {
        let scheduler = scope.spawn(move || prepare().and_then(|()| schedule.run(scope, &events)));
        // A panic must reach the scheduler too, or it would wait forever.
        let written = catch_unwind(AssertUnwindSafe(write_archive));
        let _ = sender.send(Event::WritingEnded { has_failed: !matches!(written, Ok(Ok(_))) });
        let done = scheduler.join();
        Ok((unwound(written)?, unwound(done)?))
    })
}

fn unwound<T>(result: thread::Result<T>) -> T {
    result.unwrap_or_else(|panic| resume_unwind(panic))
}

enum Event {
    WritingEnded { has_failed: bool },
    JobEnded(usize, thread::Result<Result<Done>>),
}

enum State {
    Waiting,
    Running { since: Instant },
    Ended(Done),
}

struct Schedule<'a> {
    jobs: &'a [Job<'a>],
    /// One for each job.
    states: Vec<State>,
    slots: usize,
    is_writing: bool,
    /// Steps that ended while the writing of the archive had the terminal.
    untold: Vec<Step>,
    /// The first that kept a job from reaching a verdict.
    error: Option<Error>,
    run_job: RunJob<'a>,
    progress: &'a dyn Progress,
    sender: Sender<Event>,
}

impl<'a> Schedule<'a> {
    fn run<'scope>(mut self, scope: &'scope Scope<'scope, 'a>, events: &Receiver<Event>) -> Result<Vec<Done>> {
        let mut next_heartbeat = Instant::now() + HEARTBEAT;
        loop {
            while let Some(index) = self.next_job() {
                self.start(index, scope);
            }
            if self.busy_slots() == 0 {
                return self.results();
            }
            match events.recv_timeout(next_heartbeat.saturating_duration_since(Instant::now())) {
                Ok(event) => self.handle(event),
                Err(_) => {
                    self.tell_what_runs();
                    next_heartbeat = Instant::now() + HEARTBEAT;
                }
            }
        }
    }

    /// Writing the archive takes a slot too, so that it slows the longest compile as little as it can.
    fn busy_slots(&self) -> usize {
        let running = self.states.iter().filter(|state| matches!(state, State::Running { .. })).count();
        running + usize::from(self.is_writing)
    }

    fn next_job(&self) -> Option<usize> {
        if self.busy_slots() >= self.slots {
            return None;
        }
        (0..self.jobs.len()).filter(|index| self.can_start(*index)).min_by_key(|index| self.jobs[*index].rank())
    }

    fn can_start(&self, index: usize) -> bool {
        let job = &self.jobs[index];
        matches!(self.states[index], State::Waiting)
            && !job.is_cancelled()
            && self.states[job.needs.clone()].iter().all(|state| matches!(state, State::Ended(_)))
    }

    fn start<'scope>(&mut self, index: usize, scope: &'scope Scope<'scope, 'a>) {
        let obstacle = self.states[self.jobs[index].needs.clone()].iter().find_map(|state| match state {
            State::Ended(done) => done.obstacle.clone(),
            State::Waiting | State::Running { .. } => None,
        });
        let run_job = self.run_job;
        let sender = self.sender.clone();
        self.states[index] = State::Running { since: Instant::now() };
        scope.spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| run_job(index, obstacle)));
            let _ = sender.send(Event::JobEnded(index, result));
        });
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::WritingEnded { has_failed: false } => {
                self.is_writing = false;
                self.progress.step("Checking the archive", None);
            }
            Event::WritingEnded { has_failed: true } => {
                self.is_writing = false;
                self.untold.clear();
                self.jobs.iter().for_each(Job::cancel);
            }
            Event::JobEnded(index, result) => self.end(index, unwound(result)),
        }
        if !self.is_writing {
            for step in self.untold.drain(..) {
                self.progress.note(&step.to_string());
            }
        }
    }

    fn end(&mut self, index: usize, result: Result<Done>) {
        let done = match result {
            Ok(done) => done,
            Err(error) => {
                self.error.get_or_insert(error);
                self.jobs.iter().for_each(Job::cancel);
                Done::default()
            }
        };
        // With broken headers, the rest would take minutes to say the same. Each compiler still has its say on them.
        if self.jobs[index].compiles_all_headers() && done.has_failed() {
            self.jobs.iter().filter(|job| !job.compiles_all_headers()).for_each(Job::cancel);
        }
        self.untold.extend(done.steps.iter().cloned());
        self.states[index] = State::Ended(done);
    }

    fn tell_what_runs(&self) {
        for (job, state) in self.jobs.iter().zip(&self.states) {
            if let State::Running { since } = state
                && since.elapsed() > HEARTBEAT / 2
            {
                let compiler = &job.toolchain.compiler.name;
                self.progress.note(&format!(
                    "still    {} ({compiler}, {} s)",
                    job.activity(),
                    since.elapsed().as_secs()
                ));
            }
        }
    }

    fn results(self) -> Result<Vec<Done>> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let ended = self.states.into_iter().filter_map(|state| match state {
            State::Ended(done) => Some(done),
            State::Waiting | State::Running { .. } => None,
        });
        Ok(ended.collect())
    }
}
