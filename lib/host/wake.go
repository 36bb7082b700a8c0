package host

import (
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"

	"agentutils/lib/fault"
	"agentutils/lib/mail"
	"agentutils/lib/store"
)

// wake starts an ended session for the sake of its mail: ours headless, another vendor's in tmux.
func (d Desk) wake(ctx context.Context, s store.Session) error {
	if record := d.Store.Record(s); record.Status == store.Paused && record.Activity == store.Waiting {
		return fault.New(fault.Unapproved, "%s waits for %s", called(s), record.Detail).
			Hint("decide with agent-session approve %s or reject, then resume it", store.ShortID(s.ID))
	}
	terms, err := d.readmit(ctx, s, Terms{})
	if err != nil {
		return err
	}
	if _, err := d.Store.TakeWake(s.ID); err != nil {
		return err
	}
	if s.Tool != store.OwnTool {
		if err := d.launch(ctx, s, launch{terms: terms}); fault.CodeOf(err) != fault.Busy {
			return err
		}
		return nil
	}
	if err := d.adopt(s.ID, launch{}); err != nil {
		return err
	}
	log, err := os.CreateTemp(d.Paths.State, "wake")
	if err != nil {
		return err
	}
	defer log.Close()
	_ = os.Remove(log.Name())
	pid, err := d.RunDetached(s, terms, log)
	if err != nil {
		return err
	}
	err = d.until(ctx, s.ID, func() (bool, []int, error) {
		if mail.Running(pid) {
			return mail.Ring(d.Paths.State, s.ID), []int{pid}, nil
		}
		if stuck, err := d.Store.HasMail(s.ID); !stuck {
			return true, nil, err
		}
		output, _ := io.ReadAll(io.NewSectionReader(log, 0, 1<<16))
		return true, nil, failedStart(s, string(output))
	})
	if err != nil {
		return err
	}
	return d.watch(s)
}

// RunDetached starts a headless run of a session's mail that outlives this process. log may be nil.
func (d Desk) RunDetached(s store.Session, terms Terms, log *os.File) (pid int, err error) {
	terms.Agent = ""
	run := exec.Command(Program("agent-run"), append(terms.flags(), "--no-stdin", "--if-busy=wait", "--resume="+s.ID)...)
	run.Dir, run.Env, run.SysProcAttr = s.Workspace, append(d.childEnv(terms), hostVariable+"=none"), &syscall.SysProcAttr{Setsid: true}
	if log != nil {
		run.Stderr = log
	}
	if err := run.Start(); err != nil {
		return 0, err
	}
	go func() { _ = run.Wait() }() // its log says how it went
	return run.Process.Pid, nil
}
