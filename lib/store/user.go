package store

import "agentutils/lib/config"

// With runs action on the user's own store, and closes it afterwards.
func With(action func(*Store, config.Paths) error) error {
	paths, err := config.UserPaths()
	if err != nil {
		return err
	}
	st, err := Open(paths.State)
	if err != nil {
		return err
	}
	defer st.Close()
	return action(st, paths)
}
