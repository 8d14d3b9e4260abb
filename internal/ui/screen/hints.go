package screen

// Hint is a key with a word for what it does now.
type Hint struct{ Key, Does string }

type offer struct {
	command Command
	does    string
}

// Hints returns the keys that apply to what is on screen, the most useful first.
func (s *State) Hints() []Hint {
	var offers []offer
	if s.Replay != nil {
		offers = []offer{{Pause, "pause"}, {StepForward, "step"}, {MinuteForward, "minute"}, {HourForward, "hour"}, {Faster, "faster"}, {GoTo, "go to"}}
		if s.Replay.Paused {
			offers[0].does = "play"
		}
	}
	signals := []offer{{Terminate, "term"}, {Kill, "kill"}, {Interrupt, "int"}, {Adopt, "adopt"}}
	switch page := s.Page(); {
	case page == PageHosts:
		offers = append(offers, offer{Open, "open host"}, offer{Users, "users"}, offer{NextTheme, "theme"})
	case page == PageProcess:
		offers = append(append(offers, offer{Back, "back"}), signals...)
	case page == PageDetails:
		offers = append(append(offers, offer{Back, "back"}, offer{Right, "next device"}), s.deviceOffers()...)
	case page != PageDevices || !s.Host().HasData() && s.Shows(PageHosts):
		offers = append(offers, offer{Back, "back"})
	case s.OnProcesses:
		offers = append(offers, offer{Switch, "devices"}, offer{Open, "details"}, offer{Filter, "filter"}, offer{SortNext, "sort"}, offer{Tree, "tree"})
		offers = append(offers, signals...)
	default:
		offers = append(append(offers, s.deviceOffers()...), offer{Open, "details"})
		if s.Shows(PageHosts) {
			offers = append(offers, offer{Back, "hosts"})
		}
		offers = append(offers, offer{Switch, "processes"}, offer{Filter, "filter"}, offer{Users, "users"}, offer{NextTheme, "theme"})
	}
	return s.hintsFor(offers)
}

// StandingHints returns the keys that are always on screen.
func (s *State) StandingHints() []Hint { return s.hintsFor([]offer{{Help, "help"}, {Quit, "quit"}}) }

func (s *State) deviceOffers() []offer {
	d, user := s.Device(), s.Host().Snapshot.User
	if d == nil {
		return nil
	}
	offers := []offer{{MakeDefault, "default"}, {Exclude, "exclude"}}
	if d.Excluded {
		offers[1].does = "include"
	}
	switch _, runs := OwnJob(d, user); {
	case IsCPU(d):
	case leasedTo(d, user):
		offers = append(offers, offer{Lock, "unlock"})
	case runs && len(d.Locks) == 0:
		offers = append(offers, offer{Lock, "lock"}, offer{Adopt, "adopt"})
	default:
		offers = append(offers, offer{Lock, "lock"})
	}
	return offers
}

func (s *State) hintsFor(offers []offer) []Hint {
	hints := make([]Hint, 0, len(offers))
	for _, o := range offers {
		if key := s.Keys.Key(o.command); key != "" && (!s.ReadOnly || !o.command.Acts()) {
			if key == "right" {
				key = "→"
			}
			hints = append(hints, Hint{key, o.does})
		}
	}
	return hints
}
