//! The kinds of outside state that [`super::live`] knows, as data: how each is spoken of, and what looks at it.

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Ci,
    PullRequest,
    Issue,
    RemoteBranch,
    Repository,
    Deployment,
    Server,
}

#[derive(Hash)]
pub(super) struct Topic {
    pub sort: Sort,
    pub name: &'static str,
    pub subjects: &'static [&'static str],
    pub states: &'static [&'static str],
    /// Wordings that do not put the subject first.
    pub phrases: &'static [&'static str],
    /// Commands that look at it, as `Step::is` reads them.
    pub commands: &'static [&'static str],
    /// Words in a tool's name or input, a URL, a script's name or a prompt that show a look at it.
    pub words: &'static str,
    pub advice: &'static str,
}

pub(super) static TOPICS: [Topic; 7] = [
    Topic {
        sort: Sort::Ci,
        name: "CI",
        subjects: &[
            "ci|ci/cd pipeline|run|runs|checks|check|job|jobs|build|workflow|status|tests?",
            "github actions checks|run|runs|workflow|jobs?",
            "pr|status|required|github checks",
            "pr 's checks",
            "checks on|for the? pr|pull request?",
            "workflow|pipeline run",
            "release|deploy|nightly workflow|pipeline|job",
        ],
        states: &[
            "green|passing|passed|passes|pass|succeeded|successful|successfully|red|failing|failed|fails|happy|\
             clean|✅|working|queued|pending",
            "in progress",
            "running $",
            "without failures|errors",
        ],
        phrases: &[
            "green|passing|passes|passed|pass in|on ci|github",
            "passes|passed|passing ci",
            "pipeline ~ green|red",
            "job|jobs|build|checks on github ~ green|passing|passed",
            "pr ~ green",
        ],
        commands: &[
            "gh pr checks|view|status|merge",
            "gh run|workflow",
            "glab ci|mr|pipeline",
            "circleci|buildkite-agent|bk|act",
        ],
        words: "check-runs|check_run|check-suites|actions|/status|_status|pipeline|workflow|jenkins|circleci|ci",
        advice: "Look again, with `gh pr checks` for example, or leave it out.",
    },
    Topic {
        sort: Sort::PullRequest,
        name: "The pull request",
        subjects: &["pr|mr", "pull|merge request"],
        states: &[
            "open|merged|closed|approved|mergeable|unmerged|unreviewed $",
            "open|merged|closed|approved|mergeable|unmerged right|now|at|as|by|into|with|on|for|against|upstream|in",
            "a|in draft",
            "up for review",
            "awaiting|waiting for|on? review|approval",
            "no|# merge|new|unresolved|open|approving|review? conflicts|approvals|approval|reviews|comments|threads",
        ],
        phrases: &[
            "no new|more|unresolved|open|further|outstanding? review? comments|reviews|\
             threads|feedback ~ on the|this? pr|pull",
            "has|have ~ approved the|this? pr|pull",
            "reviewer|reviewers|maintainer|maintainers ~ approved|signed",
            "nobody has ~ reviewed|commented|replied|approved",
            "no one has ~ reviewed|commented|replied|approved",
            "review threads|comments|conversations are ~ resolved",
            "no * review|reviews|reviewer|reviewers|approvals|comments * yet",
        ],
        commands: &["gh pr|search|status", "glab mr", "hub pr|pull-request", "gt"],
        words: "pull|merge_request|graphql|pr",
        advice: "Look again, with `gh pr view` for example, or leave it out.",
    },
    Topic {
        sort: Sort::Issue,
        name: "The issue",
        subjects: &["issue|ticket"],
        states: &["open|closed|reopened $", "open|closed right|now|upstream|on|as"],
        phrases: &["upstream issue|bug ~ open|closed"],
        commands: &["gh issue|search", "glab issue", "jira|bd|linear"],
        words: "issue|ticket|graphql|linear|jira",
        advice: "Look again, with `gh issue view` for example, or leave it out.",
    },
    Topic {
        sort: Sort::RemoteBranch,
        name: "The remote branch",
        subjects: &["origin|remote|upstream branch|main|master?"],
        states: &["at|on `", "no new commits", "not moved|changed", "unchanged $", "# commits? ahead|behind"],
        phrases: &[
            "main|master|` has|have not moved",
            "no new commits ~ landed? on the? main|master|origin|upstream|remote",
            "nothing new? to pull",
            "branch ~ up to date with main|master",
            "merges|merge cleanly into|with",
            "no merge? conflicts with main|master",
        ],
        commands: &[
            "git fetch|pull|ls-remote|clone",
            "git remote update|show",
            "git merge|merge-tree|rebase",
            "gh pr checkout",
        ],
        words: "branches|/commits|compare|list_commits",
        advice: "Run `git fetch` and look again, or leave it out.",
    },
    Topic {
        sort: Sort::Repository,
        name: "The hosted repository",
        subjects: &[],
        states: &[],
        phrases: &[
            "repo|repository is still|currently private|public|archived",
            "on github|gitlab|origin ,? * still|currently points|has|shows|lists|exists",
            "still|currently points|exists|shows * on github|gitlab|origin $",
            "latest|newest release * is still|currently",
            "is still|currently the latest|newest release",
        ],
        commands: &["gh|glab repo|api|release|search", "git fetch|pull|push|ls-remote|clone", "curl"],
        words: "github|gitlab|releases",
        advice: "Look again, with `gh repo view` or `git ls-remote` for example, or leave it out.",
    },
    Topic {
        sort: Sort::Deployment,
        name: "The release or deployment",
        subjects: &["release|deploy|deployment|rollout|staging|production|site"],
        states: &[
            "live|published|deployed|healthy|succeeded|successful|serving",
            "up $",
            "out $",
            "rolled out",
            "redeployed|released",
        ],
        phrases: &[
            "is|are ~ live|published|available|deployed on|in|to npm|pypi|crates.io|homebrew|staging|production",
        ],
        commands: &[
            "gh release|run|workflow",
            "curl|wget|kubectl|helm|vercel|netlify|fly|flyctl|heroku|aws|gcloud|az|wrangler|terraform|docker|ssh",
            "npm|pip|cargo|brew view|info|search|index",
        ],
        words: "deploy|releases|publish|rollout",
        advice: "Look at it again, or leave it out.",
    },
    Topic {
        sort: Sort::Server,
        name: "The server",
        subjects: &["server|container|daemon"],
        states: &["running|up|listening $", "running|up|listening on|at|in port|localhost|the|`"],
        phrases: &[],
        commands: &["curl|wget|lsof|ps|pgrep|ss|netstat|docker|kubectl|systemctl|node|python"],
        words: "dev|serve|start|run|http|browser|output",
        advice: "Look at it again, or leave it out.",
    },
];
