//! What producers and callers do to a job, and where its record goes.

use jobs::{Kill, Placement, Status};

use super::job::SKIPPED;
use super::{Model, Owner, refuse_if};
use crate::step::*;

impl Model {
    pub(super) fn as_producer(&mut self, job: usize, step: ProducerStep) -> Answer {
        let it = &mut self.jobs[job];
        match step {
            ProducerStep::Append(text) if it.ending.is_none() => it.output += &text,
            ProducerStep::SetScore(score) if it.ending.is_none() => it.score = score,
            ProducerStep::Skip(len) if it.ending.is_none() => it.output += &SKIPPED.repeat(len),
            ProducerStep::Append(_) | ProducerStep::Skip(_) | ProducerStep::SetScore(_) => {}
            ProducerStep::Alert(raised) => it.raise(raised),
            ProducerStep::WithdrawAlert(topic) => it.withdraw(topic),
            ProducerStep::RefuseCancel(refuses) => it.refuses_cancel = refuses,
            ProducerStep::Finish(ending, score) => {
                it.score = score.filter(|_| it.ending.is_none()).or(it.score);
                it.has_lost_producer = true;
                self.end(job, ending.into());
            }
            ProducerStep::HandOver => {
                refuse_if(it.status() != Status::Running, Refusal::NotRunning)?;
                let (owner, score, persists) = (it.owner, it.score, it.is_persisted);
                self.end(job, Status::Completed);
                let started = self.start(owner, Placement::FollowOn, persists);
                self.jobs.last_mut().unwrap().score = score;
                return Ok(started);
            }
        }
        Ok(Reply::Done)
    }

    pub(super) fn end(&mut self, job: usize, ending: Status) {
        let it = &mut self.jobs[job];
        if it.ending.is_some() {
            return;
        }
        it.is_reported &= !(it.status() == Status::Stopping && ending != Status::Killed);
        it.ending = Some(ending);
        self.endings.push(job);
        self.file(job);
    }

    pub(super) fn file(&mut self, job: usize) {
        let Owner { history, attended, .. } = &mut self.owners[self.jobs[job].owner];
        if self.jobs[job].placement == Placement::Foreground {
            return attended.push(job);
        }
        if history.len() == self.max_finished {
            history.remove(history.iter().position(|&old| self.jobs[old].is_read).unwrap_or(0));
        }
        history.push(job);
    }

    fn forget(&mut self, job: usize) {
        let Owner { history, attended, .. } = &mut self.owners[self.jobs[job].owner];
        history.retain(|&kept| kept != job);
        attended.retain(|&kept| kept != job);
    }

    fn promote(&mut self, job: usize) {
        let it = &mut self.jobs[job];
        if it.placement != Placement::Foreground {
            return;
        }
        it.placement = Placement::Background;
        it.is_reported &= it.ending.is_some();
        if it.ending.is_some() {
            self.forget(job);
            self.file(job);
        }
    }

    pub(super) fn call(&mut self, job: usize, by_stranger: bool, call: Call) -> Answer {
        let (owner, has_ended) = (self.jobs[job].owner, self.jobs[job].ending.is_some());
        let Owner { history, attended, .. } = &self.owners[owner];
        let is_kept = history.contains(&job) || attended.contains(&job);
        refuse_if(has_ended && !is_kept, Refusal::Expired)?;
        refuse_if(by_stranger && call != Call::OperatorKill, Refusal::Foreign)?;
        let (ring_bytes, it) = (self.ring_bytes(), &mut self.jobs[job]);
        match call {
            Call::Read => return Ok(it.read(ring_bytes)),
            Call::ShowOneByte => it.move_cursor(it.output.len().min(it.cursor + 1)),
            Call::Kill | Call::OperatorKill => {
                let found = it.kill(self.now_ms)?;
                it.is_reported |= call == Call::Kill && found == Kill::Requested;
                return Ok(Reply::Kill(found));
            }
            Call::Promote => {
                self.promote(job);
                return Ok(Reply::Promoted(!has_ended));
            }
            Call::Claim => it.claims += 1,
            Call::Remove => {
                refuse_if(!has_ended, Refusal::StillLive)?;
                it.is_reported = true;
                self.forget(job);
            }
        }
        Ok(Reply::Done)
    }
}
