package rest

func (a *API) searchRoutes() {}
