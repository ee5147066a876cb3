package rest

func (a *API) mirrorRoutes() {}
