//! The offers that a question asks for, each with the judge's findings.

use std::cmp::Reverse;

use cusweep_compat::published::Os;
use cusweep_compat::{DeviceCode, Findings, Setup, judge};
use cusweep_matrix::Route;

use super::{offer::Offer, question::Question};

pub(super) struct Judged<'a> {
    pub(super) offer: &'a Offer,
    pub(super) found: Findings,
}

/// Those that work first, then the nearest to working.
pub(super) fn ranked<'a>(question: &Question<'_>, offers: &'a [Offer]) -> Vec<Judged<'a>> {
    let judge = |offer: &'a Offer| {
        let cuda = if offer.release().is_some() { &question.cuda } else { &offer.cuda };
        Judged {
            offer,
            found: judge(&Setup { package: offer.release(), cuda: cuda.clone(), ..question.setup() }),
        }
    };
    let mut judged: Vec<_> = offers.iter().filter(|offer| offer.is_asked_for(question)).map(judge).collect();
    // An exact pin means the build that `pip install` gives. Windows' is for the CPU, and nobody means that.
    let is_pinned = question.framework.as_ref().is_some_and(|it| it.is_exact()) && !question.names("+");
    if is_pinned && question.os == Os::Linux && judged.iter().any(|it| it.offer.is_default()) {
        judged.retain(|it| it.offer.is_default());
    }
    judged.sort_by_cached_key(|judged| {
        let (Judged { offer, found }, release) = (judged, judged.offer.release());
        let is_own_cuda = question.cuda.as_ref().zip(offer.cuda.as_ref()).is_some_and(|(a, b)| b.covers(a));
        (
            // Of builds that fail, the one that was read says best why.
            (!judged.works(), release.is_some_and(|it| matches!(it.code, DeviceCode::CpuOnly(_)))),
            (!judged.works() && !offer.is_default(), found.problems().count()),
            (found.has_avoidable_defect(), !found.has_run, found.is_unsure, judged.waits(), found.lacks_ptx),
            Reverse(offer.version().map(|version| version.truncated(2))),
            (
                !is_own_cuda,
                !offer.is_default(),
                release.and_then(|it| it.read_in.as_ref()) != offer.version(),
            ),
            Reverse((offer.cuda.clone(), offer.version().cloned())),
        )
    });
    judged
}

impl Judged<'_> {
    pub(super) fn works(&self) -> bool {
        self.found.cause().is_none()
    }

    /// Whether it works, and has no defect that is worth another release.
    pub(super) fn is_sound(&self) -> bool {
        self.works() && !self.found.has_avoidable_defect()
    }

    /// Whether the driver must compile PTX first.
    pub(super) fn waits(&self) -> bool {
        self.found.route() == Some(Route::Jit)
    }

    /// `CUDA 11.2 and cuDNN 8.1`.
    pub(super) fn stands_on(&self) -> String {
        let cuda = self.found.cuda_floor.clone().or(self.found.cuda.clone());
        let parts = [("CUDA", &cuda), ("cuDNN", &self.found.cudnn)];
        let parts = parts.iter().filter_map(|(name, version)| Some(format!("{name} {}", version.as_ref()?)));
        parts.collect::<Vec<_>>().join(" and ")
    }

    pub(super) fn title(&self) -> String {
        match (self.offer.release(), self.stands_on()) {
            (None, libraries) => libraries,
            (Some(release), libraries) if libraries.is_empty() => release.name(),
            (Some(release), libraries) if release.brings_cuda() => {
                format!("{} with its own {libraries}", release.name())
            }
            (Some(release), libraries) => format!("{} with {libraries}", release.name()),
        }
    }

    pub(super) fn summary(&self, question: &Question<'_>) -> String {
        let works = if self.found.is_unsure { "It most likely works" } else { "It works" };
        let asked = question.framework.as_ref().zip(self.offer.release());
        let mut text = match asked {
            Some((asked, release)) if asked.is_exact() || asked.wheel().is_some() => match &release.variant {
                Some(tag) if !question.names(tag) => format!("{works}, as {}.", self.title()),
                _ if self.stands_on().is_empty() => format!("{works}."),
                _ => format!("{works}, with {}.", self.stands_on()),
            },
            None if question.cuda.is_some() => format!("{works}: {}.", self.title()),
            _ => format!("The best stack is {}.", self.title()),
        };
        if let Some((asked, release)) =
            asked.filter(|(asked, it)| it.path.is_none() && asked.name() != it.package)
        {
            text += &format!(" The package to install is `{}`, not `{}`.", release.package, asked.name());
        }
        if self.waits() {
            text += " The driver must compile PTX first, so the first start may stand for minutes.";
        }
        text
    }
}
