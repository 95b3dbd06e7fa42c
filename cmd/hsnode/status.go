package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// statusPatience is how long a validator has to say where it stands, so that a hung one holds nobody up.
	statusPatience = 2 * time.Second
	// surveyEvery is how often a command that runs for long checks for an outage to report.
	surveyEvery = 2 * time.Second
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Ask every validator where it stands",
		Long: `Ask every validator and follower where it stands, and say what is wrong with any.
One that does not answer within ` + statusPatience.String() + ` counts as down.

Exit status: 0 if a quorum is ready, 3 if too few are, and 1 if the cluster has
halted or refuses the key.`,
		Example: `  hsnode status
  until hsnode status >/dev/null 2>&1; do sleep 1; done`,
		Args: arguments(),
		RunE: a.dialled(func(ctx context.Context, s *session, _ []string) error {
			r, err := s.survey(ctx)
			return cmp.Or(a.print(r), err)
		}),
	}
}

type statusReport struct {
	Validators []client.Status `json:"validators"`
	Followers  []client.Status `json:"followers,omitempty"`
	Ready      int             `json:"ready"`
	Quorum     int             `json:"quorum"`
}

// survey asks every validator. It always returns a report, and also an error unless a quorum is ready.
func (s *session) survey(ctx context.Context) (statusReport, error) {
	patience := min(s.timeout, statusPatience)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer within %v", patience))
	defer cancel()
	members := s.Status(ctx)
	n := len(statusReport{Validators: members}.names(func(v client.Status) bool { return v.Role == client.RoleValidator }))
	r := newStatusReport(members[:n], qc.Quorum(n))
	r.Followers = members[n:]
	return r, r.verdict()
}

// reportOutages says when the cluster goes away and when it is back, until ctx ends.
func (s *session) reportOutages(ctx context.Context, to *console) {
	for away := false; pause(ctx, surveyEvery); {
		_, err := s.survey(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil && !away:
			to.say("The cluster is away: %v. Waiting for it.", err)
		case err == nil && away:
			to.say("The cluster is back.")
		}
		away = err != nil
	}
}

func newStatusReport(validators []client.Status, quorum int) statusReport {
	r := statusReport{Validators: validators, Quorum: quorum}
	r.Ready = len(r.names(func(v client.Status) bool { return v.Ready }))
	return r
}

func (r statusReport) names(which func(client.Status) bool) (names []string) {
	for _, v := range r.Validators {
		if which(v) {
			names = append(names, v.Name)
		}
	}
	return names
}

func (r statusReport) verdict() error {
	if r.Ready >= r.Quorum {
		return nil
	}
	if halted := r.names(func(v client.Status) bool { return v.Halted }); len(halted) > 0 {
		return fmt.Errorf("halted: %s. An operator must act", strings.Join(halted, ", "))
	}
	// A refusal counts if a liar cannot have made it alone, or if nobody says otherwise.
	anyUp := slices.ContainsFunc(r.Validators, func(v client.Status) bool { return v.Up })
	refuse := func(kind error) bool {
		n := len(r.names(func(v client.Status) bool { return errors.Is(v.Err, kind) }))
		return n > len(r.Validators)-r.Quorum || n > 0 && !anyUp
	}
	switch {
	case refuse(client.ErrUnregistered):
		return fmt.Errorf("%w: check that the key and the cluster file belong together", client.ErrUnregistered)
	case refuse(client.ErrWrongCluster):
		return client.ErrWrongCluster
	case !anyUp:
		return exitError{errors.New("no validator answers: start them with 'hsnode start' or 'hsnode dev'"), exitUnknown}
	}
	return exitError{fmt.Errorf("too few validators are ready: %d of %d, and a quorum is %d", r.Ready, len(r.Validators), r.Quorum), exitUnknown}
}

func (r statusReport) String() string {
	members := slices.Concat(r.Validators, r.Followers)
	text := table("", "VALIDATOR\tSTATE\tEPOCH\tVIEW\tHEIGHT\tDIGEST\tPEERS", members, func(v client.Status) string {
		if v.Role == client.RoleFollower || v.Role == client.RoleJoining {
			v.Name += " (" + v.Role + ")"
		}
		if !v.Up {
			return fmt.Sprintf("%s\t%s\t-\t-\t-\t-\t-", v.Name, stateText(v))
		}
		return fmt.Sprintf("%s\t%s\t%d\t%d\t%d\t%s\t%d", v.Name, stateText(v), v.Epoch, v.View, v.Height, v.Digest.Short(), v.Peers)
	})
	var notes strings.Builder
	for _, v := range members {
		if v.Problem != "" {
			fmt.Fprintf(&notes, "%s: %s\n", v.Name, v.Problem)
		}
		if len(v.Culprits) > 0 {
			fmt.Fprintf(&notes, "%s: it holds evidence against %s: see 'hsnode evidence list'\n", v.Name, strings.Join(v.Culprits, ", "))
		}
	}
	return fmt.Sprintf("%s\n\n%s%d of %d ready; a quorum is %d", text, &notes, r.Ready, len(r.Validators), r.Quorum)
}

func stateText(v client.Status) string {
	switch {
	case errors.Is(v.Err, client.ErrUnregistered):
		return "refuses the key"
	case !v.Up:
		return "down"
	case v.Ready && v.Condition != "":
		return "ready, " + v.Condition
	case v.Ready:
		return "ready"
	}
	return cmp.Or(v.Condition, "not ready")
}
